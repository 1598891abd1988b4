"""Column names: which ones mean a text or a label, and how to make a new one."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from termsift.core.wording import free_name

# How surely a name means a role.
SUGGESTIVE, LIKELY, CERTAIN = 1, 2, 3


class RoleNames(NamedTuple):
    """Names for a role. A column named from `certain` wins over one named from `likely`."""

    certain: frozenset[str]
    likely: frozenset[str]

    def is_certain(self, name: str) -> bool:
        return _is_among(name_key(name), self.certain)

    def rank(self, name: str) -> int:
        """`CERTAIN` or `LIKELY` for a known name, `SUGGESTIVE` for a longer one that ends in it, else 0."""
        key = name_key(name)
        for rank, known in ((CERTAIN, self.certain), (LIKELY, self.likely)):
            if _is_among(key, known):
                return rank
        return SUGGESTIVE if _ends_in(name, self.certain | self.likely) else 0


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TEXT = RoleNames(
    _words("text 文本"),
    _words(
        "review comment content body message sentence document tweet post feedback description utterance "
        "query question abstract narrative reviewtext reviewbody "
        "内容 內容 正文 评论 評論 评价 評價 评论内容 評論內容 评价内容 評價內容 文本内容 文本內容 句子 留言 "
        "反馈 反饋 描述 短信 评语 評語 意见 意見 问题 問題"
    ),
)
LABEL = RoleNames(
    _words("label 标签 標籤 標簽"),
    _words(
        "class classes category categories cats sentiment polarity target intent topic tag emotion "
        "rating star score type "
        "类别 類別 分类 分類 类型 類型 情感 情绪 情緒 倾向 傾向 极性 極性 意图 意圖 主题 主題 标注 標註 "
        "评分 評分 星级 星級"
    ),
)
_METADATA = _words(
    "id uuid index no row date time timestamp url file weight prediction confidence probability "
    "序号 序號 编号 編號 单号 單號 日期 时间 時間 权重 權重"
)
_WEIGHT = _words("weight sampleweight 权重 權重")
# Some three English words, or eight Chinese characters.
_LONGEST_NAME_BYTES = 24


def name_key(name: str) -> str:
    """The name without its letter case, width, spaces and punctuation."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", "", folded) or folded.strip()


def is_metadata(name: str) -> bool:
    """Whether this names an id, a date, a weight or a result of ours, which is neither text nor label."""
    return _ends_in(re.sub(r"_\d+$", "", name), _METADATA)


def is_weight(name: str) -> bool:
    """Whether this is a usual name for a column of sample weights."""
    return _is_among(name_key(name), _WEIGHT)


def could_be_name(cell: str) -> bool:
    """Whether a cell is short, and has none of a sentence's punctuation."""
    return len(cell.encode()) <= _LONGEST_NAME_BYTES and not re.search(r"[!,;。，！]|\.(\s|$)", cell)


def column_names(header: Iterable[str]) -> list[str]:
    """Names for every cell of a header, including blank and repeated ones."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = cell if cell.strip() else f"column {position}"
        names[free_name(f"{name}_{position}", names) if name in names else name] = None
    return list(names)


def _is_among(word: str, known: frozenset[str]) -> bool:
    return word in known or word.removesuffix("s") in known


def _ends_in(name: str, known: frozenset[str]) -> bool:
    """Whether a name of up to four words ends in a known one, as reviewText and 用户评论 do."""
    bare = re.sub(r"\(.*", "", unicodedata.normalize("NFKC", name[:100]))
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare).casefold())
    if not 1 <= len(words) <= 4:
        return False
    return _is_among(words[-1], known) or (not words[-1].isascii() and words[-1][-2:] in known)
