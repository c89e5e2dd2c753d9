"""Synthetic product reviews for the demo: sentences from templates, and stars that follow their themes."""

import random
import re
from bisect import bisect
from datetime import date, timedelta
from typing import Any

# Each theme's push on the stars, and its sentences. One of the choices in each {a|b} is drawn.
THEMES: dict[str, tuple[float, list[str]]] = {
    "sound": (
        2.2,
        [
            "The {bass|treble|sound} is {rich|warm|crisp} and the vocals are {clear|detailed}.",
            "{Jazz|Piano|Guitar} music has a {wide|lovely|rich} sound with {deep|warm} bass.",
            "{Superb|Excellent} sound, with {crisp|clear} treble and {deep|punchy} bass.",
        ],
    ),
    "comfort": (
        1.3,
        [
            "The {cushions|pads} are {soft|plush} and {comfortable|gentle} on my ears.",
            "So {light|comfortable} that I wear them for hours, even with glasses.",
            "A {snug|comfortable} fit, with a {soft|padded} headband and {light|roomy} cushions.",
        ],
    ),
    "price": (
        0.6,
        [
            "At the {sale|discount} price they are {a bargain|fair value}.",
            "I paid half the price of {premium|expensive} brands, so it is {decent|fair} value for money.",
            "{Cheaper|More affordable} than other brands, and worth the money on a budget.",
        ],
    ),
    "travel": (
        0.0,
        [
            "I use them on the {train|bus} for my {morning|daily} commute.",
            "They go in my {bag|backpack} for {flights|travel} and the office.",
            "Mostly for podcasts on the {train|bus} to the {office|gym}.",
        ],
    ),
    "delivery": (
        -0.7,
        [
            "The {parcel|package} arrived {late|a week late} in a {crushed|dented} box.",
            "{Shipping|Delivery} was {slow|delayed} and the courier left the {parcel|box} outside.",
            "Tracking showed the {parcel|package} {delayed|stuck} at the courier depot.",
        ],
    ),
    "pairing": (
        -1.3,
        [
            "Bluetooth {drops|disconnects} whenever my {phone|laptop} is in the next room.",
            "Pairing {fails|freezes} and the app needs a {reset|restart}.",
            "After the firmware update the {bluetooth connection|signal} {drops|stutters}.",
        ],
    ),
    "battery": (
        -1.7,
        [
            "The battery {died|was dead} after a month and will not charge.",
            "Charging takes all night, yet the battery {drains|is flat} by noon.",
            "The {charger|charging cable} gets hot and the battery {drains|dies} quickly.",
        ],
    ),
    "support": (
        -2.6,
        [
            "{Support|Customer service} {ignored|never answered} my emails about a refund.",
            "Still waiting for a {refund|replacement}, and the {agent|seller} was {rude|useless}.",
            "The {seller|support agent} refused my warranty claim and the refund.",
        ],
    ),
}
# What a reviewer adds who is more pleased, or less, than the themes of the review would make you expect.
PRAISE = "{Brilliant|Fantastic|Wonderful|Perfect|Amazing|Delighted|Thrilled|Impressive|Outstanding}!"
BLAME = "{Awful|Terrible|Dreadful|Rubbish|Junk|Disappointed|Annoying|Mediocre|Underwhelming}."
# A milder mood shows only in the little words that themes leave out.
MILD_PRAISE, MILD_BLAME = (
    "{Just what I was after|Very much for me}.",
    "{Not for me|Could do more|Too little}.",
)
FIRST_DAY, FIRMWARE_UPDATE = date(2025, 1, 1), date(2025, 7, 1)


def synthetic_reviews(n_reviews: int, seed: int = 0) -> dict[str, list[Any]]:
    """The columns ``id``, ``review`` and ``stars`` of made-up reviews of headphones."""
    rng = random.Random(seed)
    reviews = [_review(rng, {}) for _ in range(n_reviews)]
    return {
        "id": [f"r{seed}-{row + 1}" for row in range(n_reviews)],
        "review": [text for text, _, _ in reviews],
        "stars": [stars for _, stars, _ in reviews],
    }


def shop_reviews(n_reviews: int, seed: int = 0) -> dict[str, list[Any]]:
    """Reviews that also have words of praise or blame, a ``product`` and a ``date``.

    The Sport's battery draws more complaints than the Classic's, and pairing more after a firmware update.
    """
    rng = random.Random(seed)
    rows = []
    for number in range(1, n_reviews + 1):
        product, day = rng.choice(["Classic", "Sport"]), FIRST_DAY + timedelta(rng.randrange(365))
        attention = {"battery": 1.6 if product == "Sport" else 0.5}
        attention["pairing"] = 1.6 if day >= FIRMWARE_UPDATE else 0.5
        text, stars, whim = _review(rng, attention)
        remarks = [BLAME, MILD_BLAME, "", MILD_PRAISE, PRAISE]
        text = f"{text} {_filled(rng, remarks[bisect([-0.5, -0.25, 0.25, 0.5], whim)])}".strip()
        rows.append((f"r{seed}-{number}", text, stars, product, day.isoformat()))
    return dict(
        zip(("id", "review", "stars", "product", "date"), map(list, zip(*rows, strict=True)), strict=True)
    )


def _review(rng: random.Random, attention: dict[str, float]) -> tuple[str, int, float]:
    """A text, its stars, and the part of them that its themes do not explain."""
    interests = [
        rng.gammavariate((0.4 if push > 0 else 0.2) * attention.get(name, 1), 1) + 1e-9
        for name, (push, _) in THEMES.items()
    ]
    chosen = rng.choices(list(THEMES.values()), interests, k=rng.randint(3, 7))
    text = _filled(rng, " ".join(rng.choice(sentences) for _, sentences in chosen))
    whim = rng.gauss(0, 0.5)
    mood = 3.2 + sum(push for push, _ in chosen) / len(chosen) + whim
    return text, min(5, max(1, round(mood))), whim


def _filled(rng: random.Random, template: str) -> str:
    return re.sub(r"\{(.*?)\}", lambda slot: rng.choice(slot[1].split("|")), template)
