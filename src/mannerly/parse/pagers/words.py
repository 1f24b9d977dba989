"""What pagers say in the main languages. The patterns are for lower-case text."""

import re
from enum import Enum, auto
from functools import lru_cache

from mannerly.regexes import lazy_regex

LONGEST_LABEL = 48

PAGE = (
    "page|seite|p[aá]gina|pagină|stron[aęy]|str[aá]n(?:k?a|ku)|sida|side|sivu|oldal|sayfa|halaman|trang"
    "|страниц[аеу]|стр|сторінка|σελίδα|الصفحة|صفحة|صفحه|ה?עמוד|ה?דף|पृष्ठ|पेज|หน้า|页|頁|ページ|페이지"
)
ITEMS = (
    "results?|rows?|records?|items?|products?|entries|posts|articles|stories|listings|jobs|topics|threads"
    "|ergebnissen?|treffer|produkten?|artikel|einträgen?|beiträge|résultats|produits|resultados|productos"
    "|produtos|entradas|artículos|risultati|prodotti|articoli|resultaten|producten|berichten|wyników|wpisy"
    "|результат(?:ов|а|ы)|товар(?:ов|а|ы)|запис(?:ей|и)"
)
_NEXT = (
    "next|forward|weiter|vor(?:wärts)?|nächste[rs]?|suivant(?:e|e?s)?|siguientes?|pr[oó]xim[ao]s?|seguinte"
    "|successiv[aoie]|avanti|prossim[ao]|volgende|następn[aey]|dalej|další|ďalšia|nästa|næste|neste|seuraava"
    "|következő|următoarea?|înainte|sonraki|[iİ]̇?leri|berikutnya|selanjutnya|tiếp(?: theo)?|sau"
    "|далее|дальше|впер[её]д|след(?:ующ(?:ая|ие|ий))?|далі|наступна|следваща|επόμεν[ηο]"
    "|التالي|التالية|بعدی?|הבא|अगला|आगे|ถัดไป|下一?[页頁]|[后後]一?[页頁]|次へ?|次の(?:ページ|\\d+件)へ?|다음"
)
_OLDER = (
    "older|earlier|ältere?|plus anciens?|(?:más |mais )?antig[uo]?[ao]s|meno recenti|oudere?|starsze|äldre"
    "|старые|раньше|الأقدم|较旧的?文章|較舊的?文章|過去の投稿|古い投稿"
)
_PREVIOUS = (
    "prev(?:ious)?|back|newer|zurück|vorherige|neuere|précédente?s?|anterior(?:es)?|precedente|indietro"
    "|vorige|poprzednia|önceki|назад|пред(?:ыдущая)?|السابق|السابقة|قبلی|הקודם|上一?[页頁]|前へ|前のページ|이전"
)
_END = (
    "first|last|end|oldest|erste|letzte|ende|premi(?:er|ère)|derni(?:er|ère)|fin|primer[ao]|[uú]ltim[ao]"
    "|laatste|ostatnia|первая|последняя|в конец|الأخيرة?|[首末尾][页頁]|最[初後]へ?|처음|마지막"
)
_LOAD = (
    "load more|mehr laden|weitere laden|charger plus|cargar más|carregar mais|carica altr[io]|meer laden"
    "|загрузить ещ[её]|加载更多|載入更多|さらに読み込む|تحميل المزيد"
)
_MORE = (
    "(?:(?:show|see|view) )?more|mehr(?: anzeigen)?|(?:voir|afficher) plus|(?:ver|mostrar) (?:más|mais)"
    "|mostra altr[io]|(?:toon )?meer|pokaż więcej"
    "|(?:показать )?ещ[её]|(?:查看)?更多|もっと見る|더 ?보기|المزيد"
)
_FORWARD_ARROWS, _BACK_ARROWS = ">›»→⟩〉❯▶►▸⇒⟶➔➜＞≫", "<‹«←⟨〈❮◀◄◂⇐⟵＜≪"
_ICON = lazy_regex(
    r"(?:keyboard_|navigate_)?(?:arrow|chevron)?_?(?:right|forward|(?<=_)next)(?:_ios|_alt)?\b"
)
_FILLER = lazy_regex(r"[\W_]+")
_LEAD = r"(?:(?:go|skip|navigate) to |view |show |see |load |zur |aller à la |ir a la |ir para a |the )*"
_PAGE_OF_ITEMS = lazy_regex(rf"{PAGE}|posts|entries|stories")
_NUMBER = lazy_regex(
    rf"(?:current |you re currently reading )?{_LEAD}"
    rf"(?:(?:{PAGE}|第) ?)?(\d{{1,6}})(?: ?(?:{PAGE}|current)| \d{{1,6}})?"
)


class Says(Enum):
    NOTHING = auto()
    NEXT_PAGE = auto()
    NEXT = auto()
    LOAD_MORE = auto()
    MORE = auto()
    FORWARD_ARROW = auto()
    BACK_ARROW = auto()
    PREVIOUS = auto()
    END = auto()
    """The first page or the last."""
    NUMBER = auto()
    OTHER = auto()


def _phrase(words: str) -> re.Pattern[str]:
    """The word, or the word twice as for a screen reader, with nothing but a page or its items."""
    noun = rf"(?:{PAGE}|{ITEMS}|set|of|\d+)"
    return lazy_regex(rf"(?:{_LEAD}(?:{noun} ?){{0,2}}(?:{words})(?: ?{noun}){{0,3}} ?){{1,2}}")


_PHRASES = (
    (_phrase(f"{_NEXT}|{_OLDER}"), Says.NEXT),
    (_phrase(_LOAD), Says.LOAD_MORE),
    (_phrase(_MORE), Says.MORE),
    (_phrase(_PREVIOUS), Says.PREVIOUS),
    (_phrase(_END), Says.END),
)
_FIRST_WORD = lazy_regex(  # most labels fail here, which is cheaper
    rf"{_LEAD}(?:\d|{PAGE}|{ITEMS}|{_NEXT}|{_OLDER}|{_LOAD}|{_MORE}|{_PREVIOUS}|{_END})"
)
_ANY_ITEMS = lazy_regex(ITEMS)


def meaning(label: str) -> Says:
    """What a whole label says. "Next day delivery" says `OTHER`."""
    return Says.OTHER if len(label) > LONGEST_LABEL else _meaning(label)


def number_in(label: str) -> int | None:
    """The first number of a label like "2", "Go to page 2" or "51-100"."""
    match = len(label) <= LONGEST_LABEL and _NUMBER.fullmatch(_bare(label))
    return int(match[1]) if match else None


@lru_cache(maxsize=4096)  # a site's pages repeat their labels
def _meaning(label: str) -> Says:
    label = _ICON.sub(">", label) if "_" in label else label
    bare = _bare(label)
    if not bare:
        if "|" in label:
            return Says.END
        if any(arrow in label for arrow in _FORWARD_ARROWS):
            return Says.FORWARD_ARROW
        return Says.BACK_ARROW if any(arrow in label for arrow in _BACK_ARROWS) else Says.NOTHING
    if _NUMBER.fullmatch(bare):
        return Says.NUMBER
    if not _FIRST_WORD.match(bare):
        return Says.OTHER
    says = next((says for pattern, says in _PHRASES if pattern.fullmatch(bare)), Says.OTHER)
    if says is Says.NEXT and _PAGE_OF_ITEMS.search(bare):
        return Says.NEXT_PAGE
    return Says.LOAD_MORE if says is Says.MORE and _ANY_ITEMS.search(bare) else says


def _bare(label: str) -> str:
    """Without punctuation and arrows. The vowel signs of Indic scripts and Thai are no word characters."""
    has_vowel_signs = not label.isascii() and any("\u0900" <= letter <= "\u0e7f" for letter in label)
    text = (
        label.strip(_FORWARD_ARROWS + _BACK_ARROWS + " \n\t")
        if has_vowel_signs
        else _FILLER.sub(" ", label.replace("&raquo;", ""))  # as Laravel escapes it twice
    )
    return text.strip().lower()
