"""What each program of bench/ir prints, worked out by other means."""

import heapq
from collections import Counter

MODULUS = 1_000_000_007


def randoms():
    seed = 1
    while True:
        seed = (seed * 6364136223846793005 + 1442695040888963407) % 2**64
        yield seed >> 33


def leftist(events):
    delays = (number % 1_000_000 for number in randoms())
    queue = sorted(next(delays) for _ in range(events // 16 + 1))
    checksum = 0
    for _ in range(events):
        now = heapq.heapreplace(queue, queue[0] + next(delays))
        checksum = (checksum * 31 + now) % MODULUS
    return f"{events} {now} {checksum}\n"


def chains(draws):
    numbers = randoms()
    counts = Counter(next(numbers) % (draws // 32 + 1) for _ in range(draws))
    return f"{draws} {len(counts)} {sum(count**2 for count in counts.values())}\n"


def choicepoints(size):
    boards = [()]
    for _ in range(size):
        boards = [
            (column, *board)
            for board in boards
            for column in range(size)
            if all(abs(column - other) not in (0, rows) for rows, other in enumerate(board, 1))
        ]
    checksum = 0
    for board in boards:
        for column in board:
            checksum = (checksum * 31 + column) % MODULUS
    return f"{size} {len(boards)} {checksum}\n"
