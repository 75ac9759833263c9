"""What people call their columns. Earlier tiers win over later ones."""

import re

from lstm_lab.data.files.values import folded


def _tiers(*tiers: str) -> list[frozenset[str]]:
    return [frozenset(tier.split()) for tier in tiers]


TEXT_NAMES = _tiers(
    "text texts texte texto testo tekst текст 文本 テキスト 텍스트",
    "review reviews sentence sentences comment comments message messages body content tweet tweets document "
    "story article utterance feedback post phrase sms description narrative question query "
    "kommentar nachricht commentaire avis comentario comentário mensaje отзыв комментарий сообщение "
    "评论 内容 本文 レビュー 리뷰",
    "title subject headline summary",
)
LABEL_NAMES = _tiers(
    "label labels étiquette etiqueta etichetta метка 标签 ラベル 라벨",
    "class target y klasse classe clase класс",
    "category sentiment intent topic emotion polarity section tag spam "
    "cats accept annotations.result.value.choices "  # of spaCy, Prodigy and Label Studio
    "kategorie catégorie categoria categoría категория 类别 分类 カテゴリ",
    "rating stars score",
)
# Words in the names of columns that describe a row, and are neither its text nor its class.
[BOOKKEEPING] = _tiers("id uuid index unnamed date time timestamp url file split fold predictions drafts")
# The last three are more often a label than a column's name.
KNOWN_NAMES = frozenset().union(*TEXT_NAMES, *LABEL_NAMES, ["id"]) - {"spam", "cats", "accept"}


def words_of(name: str) -> list[str]:
    """The words of review_text, reviewText or Review Text."""
    return re.findall(r"[^\W_]+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
