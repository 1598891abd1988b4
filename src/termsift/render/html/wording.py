from termsift.render.wording import LANGUAGES as LANGUAGES
