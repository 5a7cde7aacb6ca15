/* A loser tree. Each inner node keeps the loser of the match played there, so replacing the winner
 * takes one match a level. A player is a single number: fourteen bytes of a piece's next key, from
 * past those that all the keys share; whether the key goes on; and the piece's index. So a match
 * needs neither a branch nor the keys, unless those bytes tie and there are more. */
#include "tournament.h"

typedef struct {
    uint64_t high, low;
} player_t;

enum { PLAYER_KEY_SIZE = 14 };

/* The parts of `low`. */
#define KEY_MASK (~UINT64_C(0xffff))
#define GOES_ON ((uint64_t)TOURNAMENT_MOST_PIECES)
#define INDEX_MASK (GOES_ON - 1)

typedef struct {
    piece_t *pieces;
    size_t count, shared;
    player_t losers[TOURNAMENT_MOST_PIECES]; /* node n has 2n and 2n + 1 below it */
} tree_t;

static size_t common_size(tbox_slice_t a, tbox_slice_t b)
{
    size_t size = 0, most = tbox_min(a.size, b.size);
    while (size < most && a.data[size] == b.data[size])
        size++;
    return size;
}

static size_t shared_size(const piece_t pieces[], size_t count)
{
    tbox_slice_t shared = pair_key(pieces[0].next);
    for (size_t i = 0; i < count; i++) {
        shared.size = common_size(shared, pair_key(pieces[i].next));
        shared.size = common_size(shared, pair_key(pieces[i].last));
    }
    return shared.size;
}

static inline player_t next_player(const tree_t *tree, size_t index)
{
    const piece_t *piece = &tree->pieces[index];
    if (piece->next == piece->end)
        return (player_t){UINT64_MAX, ~INDEX_MASK | index};
    tbox_slice_t key = pair_key(piece->next);
    uint64_t goes_on = key.size > tree->shared + PLAYER_KEY_SIZE ? GOES_ON : 0;
    return (player_t){key_word(key, tree->shared),
                      (key_word(key, tree->shared + 8) & KEY_MASK) | goes_on | index};
}

static bool wins_tie(const tree_t *tree, size_t a, size_t b)
{
    const piece_t *first = &tree->pieces[a], *second = &tree->pieces[b];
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

size_t tbox_tournament(piece_t pieces[], size_t count, tbox_delivery_t delivery, char *to)
{
    tree_t tree = {pieces, count, .shared = shared_size(pieces, count)};
    size_t size = 0;
    for (player_t winner = first_winner(&tree, 1);;) {
        size_t index = winner.low & INDEX_MASK;
        piece_t *piece = &pieces[index];
        if (piece->next == piece->end)
            return size;
        tbox_slice_t bytes = pair_delivered(piece->next, delivery);
        piece->next = bytes.data + bytes.size;
        __builtin_prefetch(piece->next + 256);
        __builtin_prefetch(piece->next + 320);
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
