"""What the Penn Treebank tokenizer of CoreNLP 3.4.1 takes as one token.

At each place the rule with the longest match wins, and of equals, the first. Where a rule has a
group named `token`, the rest of its match is context: it counts towards the length, and is then
read again.
"""

import functools
import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

_ABBREVIATIONS = (
    "adj adm adv al ala apr ariz assn assoc asst atty attys aug ave bancorp bhd bldg blvd brig "
    "bros calif capt cf cie cmdr co col colo comdr conn corp cos cpl ct dak dec dept det dr drs "
    "elec ens esq est etc ext feb fla fri ft ga gen gov govs hon inc ind intl jan jos jr jul jun "
    "kan ky lieut lt ltd maj mar md messrs mfg mich minn mlle mme mo mon mont mr mrs ms mt mtg "
    "natl neb nev nov oct okla penn pfc ph plc pres prof profs pte pty pvt rd rep reps rev rt sen "
    r"sens sep sept seq sfc sgt spc sq sr st ste supt sys tel tenn thu thurs treas tue tues univ "
    r"va vs vt wed wis wisc wm wyo ph\.d ed\.d"
)
_ABBREVIATIONS_IF_CAPITALISED = "Ark Az Del Ill La Mass Miss Ore Pa Tex Wash"
_ABBREVIATIONS_BEFORE_NUMBERS = "art ca fig figs no nos op pp prop"
_SENTENCE_STARTS = (
    r"A About According Additionally After An As At But Earlier He Her Here However If In It Last "
    r"Many More Mr\. Ms\. Now Once One Other Our She Since So Some Such That The Their Then There "
    r"These They This We What When While Yet You"
)
_SPELLINGS = {
    "(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-",
    "£": "#", "€": "$", "¢": "cents", "¼": "1/4", "½": "1/2", "¾": "3/4", "⅓": "1/3", "⅔": "2/3",
    "&amp;": "&", "&lt;": "<", "&gt;": ">",
}  # fmt: skip


class Rule(NamedTuple):
    pattern: re.Pattern[str]
    respell: Callable[[str], str]


def peeks_ahead(chunk: str) -> bool:
    """Returns whether the next chunk can change how this one is read."""
    return chunk.endswith(".")


def stand_in(character: str) -> str:
    """To the tokenizer, a combining mark is a letter and ½ or ² is a symbol; to `re`, neither."""
    return {"Mn": "é", "Mc": "é", "No": "§"}.get(unicodedata.category(character), character)


@functools.cache
def rules() -> list[Rule]:
    """Returns the rules for text whose characters have been replaced by their `stand_in`."""
    letter, alnum = r"[^\W\d_]", r"[^\W_]"
    word = rf"{letter}{alnum}*(?:[.!?]{letter}{alnum}*)*"
    part = rf"(?:[dDoOlL]['’`]{alnum})?{alnum}+"
    joined = rf"{part}(?:[-_‐‑]{part})*"
    clitic, negation = r"['’](?i:s|m|d|re|ve|ll)", r"[nN]['’`][tT]"
    initials = r"[A-Za-z](?:\.[A-Za-z])+"
    dashed = r"[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"
    table: list[tuple[str, Callable[[str], str]]] = [
        (r"(?i:(?P<token>can(?=not)|gon(?=na)|wan(?=na)|got(?=ta)|lem(?=me)|gim(?=me))"
         r"(?:not|na|ta|me))", str),
        (r"(?i:(?P<token>'t)(?:is|was))", str),
        (r"</?[A-Za-z][\w:.-]*/?>", str),
        (r"&(?:amp|lt|gt);", _symbol),
        (r"&(?:quot|nbsp|mdash|ndash);|[–—―…“”‘’«»‹›\"]", _nothing),
        (rf"(?P<token>{word}){clitic}", str),
        (rf"(?P<token>[A-Za-z]*[A-MO-Za-mo-z]){negation}", str),
        (word, str),
        # Words with an apostrophe that is not a clitic's.
        (r"(?i:['’](?:n['’]?|em|till?|cause|[2-9]0s)|[ldj]['’]|(?:dunkin|somethin|ol)['’]"
         r"|c'mon|e'er|s'mores|ev'ry|li'l|nat'l|c'est)", str),
        (rf"[A-HJ-XZn]['’`]{letter}{{2,}}", str),
        (rf"{letter}+[aeiouyAEIOUY]['’`][aeiouA-Z]{letter}*", str),
        (rf"(?P<token>[yY]['’]){letter}", str),
        (r"(?P<token>['’]\d\d) ", str),
        (r"https?://[^ \"<>|()]*[^ \"<>|.!?(){},-]", str),
        (r"[A-Za-z0-9][^ \"<>|()]*@(?:[^ \"<>|().]+\.)*[^ \"<>|().]+", str),
        (rf"@[A-Za-z_][A-Za-z_0-9]*|#{letter}+", str),
        (rf"(?P<token>{clitic}|{negation})[^A-Za-z]", _straight_apostrophe),
        (r"[-+]?(?:\d*(?:[.:,]\d+)+|\d+)", str),
        (r"(?:\d{1,4}-)?\d{1,4}/\d{1,4}", str),
        (r"[A-Z]*\$|(?i:c\+\+|[cf]#|(?:anti|pro)-|-[lr][rsc]b-)", str),
        (rf"(?P<token>[A-Za-z])\. (?:{_capitalised(_SENTENCE_STARTS)}) ", str),
        (rf"(?:{initials}|(?i:{_either(_ABBREVIATIONS)})|[A-Za-z])\.", str),
        (rf"(?:{_capitalised(_ABBREVIATIONS_IF_CAPITALISED)})\.", str),
        (rf"(?P<token>(?i:{_either(_ABBREVIATIONS_BEFORE_NUMBERS)})\.) ?\d", str),
        (rf"(?P<token>(?:{word}|{joined})\.)[,;:]", str),
        (rf"{alnum}+(?:\.{alnum}+)*\.(?:txt|pdf|html?|docx?|jpe?g|png|gif|mp3|wav|mov|zip)\b", str),
        (joined, str),
        (rf"{dashed}(?:/{dashed}){{1,2}}", str),
        (rf"[A-Za-z0-9][A-Za-z0-9.,]*(?:-(?:{initials}\.|[A-Za-z0-9]+))+", str),
        (r"[A-Z]+(?:[+&][A-Z]+)+", str),
        (r"(?P<token>[<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]])[^A-Za-z]", _emoticon),
        (r"-{5,}|[?!]+|\*+|_+|#+|@+|<<|>>", str),
        (r"-{2,4}|\.{3,}|``|''", _nothing),
        (r".", _symbol),
    ]  # fmt: skip
    return [Rule(re.compile(pattern), respell) for pattern, respell in table]


def _either(words: str) -> str:
    return "|".join(sorted(words.split(), key=len, reverse=True))


def _capitalised(words: str) -> str:
    return "|".join(f"{word[0]}(?i:{word[1:]})" for word in words.split())


def _nothing(_token: str) -> str:
    return ""


def _straight_apostrophe(token: str) -> str:
    return token.replace("’", "'")


def _emoticon(token: str) -> str:
    return token.replace("(", "-lrb-").replace(")", "-rrb-")


def _symbol(token: str) -> str:
    """Emoji and invisible characters are dropped."""
    if token in _SPELLINGS:
        return _SPELLINGS[token]
    return token if token.isprintable() and token <= "\uffff" else ""
