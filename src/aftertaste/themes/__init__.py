"""What reviews talk about, and whether each clause praises or complains."""

from aftertaste.themes.find import Themes, find_themes

__all__ = ["Themes", "find_themes"]
