/* A k-way merge by a loser tree (Knuth, volume 3, 5.4.1).
 *
 * The next key of each cursor is a player in a knock-out tournament, and the lower key wins. Each
 * inner node keeps the loser of the match played there. When the winner has been written, its
 * cursor's next key plays only the losers on the way from its leaf to the root:
 *
 *             winner 2                          winner 3
 *                3             2 is written,       5
 *             5     8          and 6 follows    6     8
 *            2 5   3 8         it              6 5   3 8
 *
 * A player is one 128-bit number. From the top it has 14 bytes of the key, taken after the bytes
 * that all the keys share; a bit that says whether the key goes on; and the cursor's index, which
 * settles ties in favour of the earlier. So a match needs neither a branch nor the keys, unless
 * those 14 bytes are equal and there are more. */
#include "tournament.h"

#include <assert.h>

typedef struct {
    uint64_t high, low;
} player_t;

enum { PLAYER_KEY_SIZE = 14 };

/* The parts of `low`. */
#define KEY_MASK (~UINT64_C(0xffff))
#define GOES_ON ((uint64_t)TOURNAMENT_MOST_CURSORS)
#define INDEX_MASK (GOES_ON - 1)

typedef struct {
    cursor_t *cursors;
    size_t count, shared;
    player_t *losers; /* node n has 2n and 2n + 1 below it */
} tree_t;

/* How many bytes all the keys start with. They are sorted, so the first and last of each tell. */
static size_t shared_size(const cursor_t cursors[], size_t count)
{
    tbox_slice_t shared = pair_key(cursors[0].next);
    for (size_t i = 0; i < count; i++) {
        shared.size = tbox_padded_common_size(shared, pair_key(cursors[i].next));
        shared.size = tbox_padded_common_size(shared, pair_key(cursors[i].last));
    }
    return shared.size;
}

/* A cursor that has ended gives a player that loses to every key. */
static inline player_t next_player(const tree_t *tree, size_t index)
{
    const cursor_t *cursor = &tree->cursors[index];
    if (cursor->next == cursor->end)
        return (player_t){UINT64_MAX, ~INDEX_MASK | index};
    tbox_slice_t key = pair_key(cursor->next);
    uint64_t goes_on = key.size > tree->shared + PLAYER_KEY_SIZE ? GOES_ON : 0;
    return (player_t){key_word(key, tree->shared),
                      (key_word(key, tree->shared + 8) & KEY_MASK) | goes_on | index};
}

static bool wins_tie(const tree_t *tree, size_t a, size_t b)
{
    const cursor_t *first = &tree->cursors[a], *second = &tree->cursors[b];
    if (first->next == first->end || second->next == second->end)
        return first->next != first->end;
    int order = pair_compare(first->next, second->next, tree->shared);
    return order != 0 ? order < 0 : a < b;
}

/* Leaves the loser at the node, and returns the winner. */
static inline player_t play(tree_t *tree, size_t node, player_t player)
{
    player_t other = tree->losers[node];
    uint64_t high = player.high ^ other.high, low = player.low ^ other.low;
    bool other_wins =
        ((__uint128_t)other.high << 64 | other.low) < ((__uint128_t)player.high << 64 | player.low);
    if (__builtin_expect((high | (low & ~INDEX_MASK) | (~player.low & GOES_ON)) == 0, 0))
        other_wins = wins_tie(tree, other.low & INDEX_MASK, player.low & INDEX_MASK);
    high &= -(uint64_t)other_wins;
    low &= -(uint64_t)other_wins;
    tree->losers[node] = (player_t){other.high ^ high, other.low ^ low};
    return (player_t){player.high ^ high, player.low ^ low};
}

static player_t first_winner(tree_t *tree, size_t node)
{
    if (node >= tree->count)
        return next_player(tree, node - tree->count);
    tree->losers[node] = first_winner(tree, 2 * node);
    return play(tree, node, first_winner(tree, 2 * node + 1));
}

size_t tbox_tournament(cursor_t cursors[], size_t count, tbox_delivery_t delivery, char *to)
{
    assert(count >= 1 && count <= TOURNAMENT_MOST_CURSORS);
    player_t losers[TOURNAMENT_MOST_CURSORS];
    tree_t tree = {cursors, count, shared_size(cursors, count), losers};
    size_t size = 0;
    for (player_t winner = first_winner(&tree, 1);;) {
        size_t index = winner.low & INDEX_MASK;
        cursor_t *cursor = &cursors[index];
        if (cursor->next == cursor->end)
            return size;
        tbox_slice_t bytes = pair_delivered(cursor->next, delivery);
        cursor->next = bytes.data + bytes.size;
        __builtin_prefetch(cursor->next + 256);
        __builtin_prefetch(cursor->next + 320);
        tbox_padded_copy(to + size, bytes.data, bytes.size);
        size += bytes.size;

        player_t player = next_player(&tree, index);
        if (((player.high ^ winner.high) | (player.low ^ winner.low) | (player.low & GOES_ON)) == 0)
            continue; /* the same key again wins again */
        winner = player;
        for (size_t node = (count + index) / 2; node > 0; node /= 2)
            winner = play(&tree, node, winner);
    }
}
