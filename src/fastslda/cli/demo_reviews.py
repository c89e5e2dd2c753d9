"""Synthetic product reviews for the demo: sentences from templates, and stars that follow their themes."""

from __future__ import annotations

import random
import re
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


def synthetic_reviews(n_reviews: int, seed: int = 0) -> dict[str, list[Any]]:
    """The columns ``id``, ``review`` and ``stars`` of made-up reviews of headphones."""
    rng = random.Random(seed)
    themes = list(THEMES.values())
    reviews, stars = [], []
    for _ in range(n_reviews):
        interests = [rng.gammavariate(0.4 if push > 0 else 0.2, 1) + 1e-9 for push, _ in themes]
        chosen = rng.choices(themes, interests, k=rng.randint(3, 7))
        template = " ".join(rng.choice(sentences) for _, sentences in chosen)
        reviews.append(re.sub(r"\{(.*?)\}", lambda slot: rng.choice(slot[1].split("|")), template))
        mood = 3.2 + sum(push for push, _ in chosen) / len(chosen) + rng.gauss(0, 0.5)
        stars.append(min(5, max(1, round(mood))))
    return {"id": [f"r{seed}-{row + 1}" for row in range(n_reviews)], "review": reviews, "stars": stars}
