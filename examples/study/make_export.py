"""Write the made-up data of docs/study.md into the current directory.

`forum.csv` is the export of two message boards, with one post per row. `members.csv` holds each
author's true gender and age, which a real study would know only for the authors that it labels.
Women donate 10 more than men on average, and nothing else affects a donation.
"""

import csv
import random

AUTHORS_PER_BOARD = 1000
# The share of women, and the range of ages.
BOARDS = {"cycling": (0.35, (18, 55)), "gardening": (0.6, (25, 75))}
TOPICS = {
    "cycling": ["the new chain", "a flat tyre", "the hill climb", "these brakes", "the bike lane"],
    "gardening": [
        "the compost heap",
        "these tomatoes",
        "a rose bush",
        "the seed trays",
        "the pond",
    ],
}
OPENINGS = ["Still thinking about", "Any advice on", "Spent an hour on", "Finally sorted", "About"]
TIMES = ["today", "this week", "again", "on Sunday", "after work", "at last", "in the rain"]
REMARKS = {
    "female": ["so lovely 🌻", "thank you so much", "my sister loved it", "so happy"],
    "male": ["cheers mate", "decent result 👍", "solid job", "fair play lads"],
    "young": ["lol", "before my exams", "my flatmate helped"],
    "old": ["with the grandchildren", "since I retired", "after thirty years"],
    "anyone": [
        "more later",
        "it took a while",
        "we will see",
        "not too bad",
        "who knew",
        "oh well",
    ],
}


def make_post(rng, board, gender, age):
    """Return a post whose closing remark is sometimes typical of the author's gender or age."""
    weights = dict.fromkeys(REMARKS, 0.4) | {gender: 2.0, "anyone": 5.0}
    weights["young" if age < 35 else "old"] = 1.2
    [style] = rng.choices(list(weights), list(weights.values()))
    opening, topic, time, remark = map(rng.choice, (OPENINGS, TOPICS[board], TIMES, REMARKS[style]))
    return f"{opening} {topic} {time}, {remark}"


def write_table(filename, rows):
    with open(filename, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def main():
    rng = random.Random(0)
    posts = [("author", "lang", "board", "donation", "text")]
    members = [("author", "gender", "age")]
    for board, (female_share, age_range) in BOARDS.items():
        for index in range(AUTHORS_PER_BOARD):
            author = f"{board[0]}{index:04}"
            gender = "female" if rng.random() < female_share else "male"
            age = rng.randint(*age_range)
            donation = round(rng.gauss(40 if gender == "female" else 30, 8))
            members.append((author, gender, age))
            for _ in range(rng.randint(3, 12)):
                posts.append((author, "en", board, donation, make_post(rng, board, gender, age)))
    write_table("forum.csv", posts)
    write_table("members.csv", members)


if __name__ == "__main__":
    main()
