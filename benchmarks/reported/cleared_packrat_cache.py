"""Each parse clears the shared cache, while another is evicting from it."""

from pyparsing import Literal, ParserElement
from together import together

ParserElement.enable_packrat(1)
grammar = (Literal("a") + Literal("b")).streamline()
together(grammar.parse_string, "ab", "a b")
