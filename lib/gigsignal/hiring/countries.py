"""Which of the two definitions of country match a stored design uses."""

from gigsignal.hiring.country import CountryMatch, Matches
from gigsignal.hiring.paper_country import Hires, PaperCountryMatch


def country_match(hires: Hires | None, matches: Matches | None) -> CountryMatch | PaperCountryMatch:
    return CountryMatch(matches or []) if hires is None else PaperCountryMatch(hires)
