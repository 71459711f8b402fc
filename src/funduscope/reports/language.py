"""A language that sentences and dates can be put in."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field


def message(text: str) -> str:
    """Mark an English text for the catalogues, where it is translated later by `Language.say`."""
    return text


@dataclass(frozen=True)
class Language:
    """Babel is imported only for dates and lists, so that a photo's English reason costs no start-up time."""

    code: str = "en"
    """A locale, such as `es` or `pt_BR`."""
    translations: Mapping[str, str] = field(default_factory=dict)
    unreviewed: bool = False
    """Whether a language model wrote the translations, and no person has vouched for them."""
    iso_dates: bool = False

    def say(self, text: str, /, **values: object) -> str:
        """The translation of `text`, or else `text` itself, with its `{placeholders}` filled in."""
        return self.translations.get(text, text).format(**values)

    def date(self, day: datetime.date) -> str:
        """With the month as a word, since 04/03 is read both ways."""
        if self.iso_dates:
            return day.isoformat()
        from babel.dates import format_date

        return format_date(day, "long", locale=self._locale)

    def join(self, items: list[str]) -> str:
        """As in "a, b and c"."""
        from babel.lists import format_list

        return format_list(items, locale=self._locale)

    @property
    def _locale(self) -> str:
        """Babel's plain `en` is American, and the messages are not."""
        return "en_GB" if self.code == "en" else self.code

    @property
    def is_right_to_left(self) -> bool:
        from babel import Locale

        return Locale.parse(self.code).text_direction == "rtl"


ENGLISH = Language(iso_dates=True)
"""For tables, the terminal and the API. Letters take their language from the clinic's catalogues."""
