"""Result records as terminal tables, as JSON and as the HTML page."""
