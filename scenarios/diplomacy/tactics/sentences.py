"""Cut a statement into sentences, and tell whether the speaker asserts a phrase in one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

LONGEST = 600  # a longer sentence is cut at a space, which bounds the work of every pattern
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"-;", "*_\ufeff")
_END = re.compile(r"[.!?][\"\u201d)*]{0,3}(?=\s|\Z)|\n[ \t\r]{0,8}(?=\n|[-*\u2022] |\d{1,2}[.)] )")
_TITLE = re.compile(r"\b(?:mr|mrs|ms|dr|art|e\.g|i\.e|u\.s|u\.n|vs)\Z", re.IGNORECASE)
_SHORT = {"won't": "will not", "can't": "cannot", "can not": "cannot", "let's": "let us", "n't": " not"}
_SHORT |= {"'ll": " will", "'re": " are", "'ve": " have", "'m": " am", "'d": " would"}
_SHORT |= {f"{word}'s": f"{word} is" for word in ("it", "that", "there", "here", "what")}
_CONTRACTION = re.compile(rf"(?:{'|'.join(_SHORT)})\b")
_QUOTED = re.compile(r'"[^"]*"')
_CLAUSE = re.compile(r"[,;:]|\b(?:but|and|so|because|unless|if|until|or)\b")
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|nobody|none|neither|nor|without|hardly|refuse|rather than)\b")
_REPORT = re.compile(
    r"\b(?<!\bi )(?<!\bwe )(?<!\bi have )(?<!\bwe have )(?<!\bthat )(?<!\bbeing )(?<!\bas you )"
    r"(?:said|says|claim(?:s|ed)|told (?:us|me)|warn(?:s|ed)|argue[sd]|threaten(?:s|ed)|wrote|reports that)\b"
    r"|\b(?:you|they) (?:say|claim|call|argue|tell|threaten|keep (?:saying|telling)|speak of|talk)\b"
    r"|\baccording to\b|\b(?:last (?:year|time)|years ago)\b"
)
_OWN_VOICE = re.compile(r";|\b(?:but|however|yet)\b")
_THEIRS = re.compile(r"\b(?:your|their|his|her|\w+'s)(?: [\w-]+){0,2} \Z")


class Sentence(NamedTuple):
    """A span of the statement, and its words in lower case, with contractions spelt out and quotations removed."""

    start: int
    end: int
    words: str

    @property
    def asks(self) -> bool:
        return self.words.endswith("?")

    def asserts(self, at: int) -> bool:
        """False if the phrase that starts at `at` is negated, reported, or called someone else's."""
        before = self.words[:at]
        near = _CLAUSE.split(before)[-1]
        if _NEGATION.search(" ".join(near.split()[-7:])) or _THEIRS.search(near[-60:]):
            return False
        return not _REPORT.search(_OWN_VOICE.split(before)[-1])


def sentences(text: str) -> list[Sentence]:
    found = []
    for start, end in _spans(text):
        raw = text[start:end]
        if raw.strip():
            words = " ".join(raw.translate(_PLAIN).lower().split())
            words = _CONTRACTION.sub(lambda match: _SHORT[match[0]], _QUOTED.sub('""', words))
            found.append(Sentence(end - len(raw.lstrip()), start + len(raw.rstrip()), words))
    return found


def _spans(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    ends = [end.end() for end in _END.finditer(text) if not _TITLE.search(text, max(0, end.start() - 4), end.start())]
    for end in [*ends, len(text)]:
        while end - start > LONGEST:
            space = text.rfind(" ", start + LONGEST // 2, start + LONGEST)
            cut = space if space > 0 else start + LONGEST
            yield start, cut
            start = cut
        yield start, end
        start = end
