#include "call/parts.h"

#include "support/numbers.h"

/* The place of element (row, column) of op(X). */
static struct place place_in(enum role role, char transpose, int64_t row, int64_t column)
{
    return transpose == 'N' ? (struct place){role, row, column} : (struct place){role, column, row};
}

static void point_at(struct part *part, enum role role, const struct call *whole, struct place place)
{
    struct operand operand = whole->operands[place.role];
    operand.data += (place.row + place.column * operand.stride) * type_size(call_type(whole));
    part->call.operands[role] = operand;
    part->places[role] = place;
}

void parts_add(struct parts *parts, const struct call *call, struct block block, struct slice slice)
{
    struct part *part = &parts->part[parts->count++];
    part->call = *call;
    part->call.m = block.rows;
    part->call.n = block.columns;
    part->call.k = slice.length;
    if (slice.start > 0)
        part->call.beta = scalar_one(call_type(call));
    point_at(part, ROLE_A, call, place_in(ROLE_A, call->trans_a, block.row, slice.start));
    point_at(part, ROLE_B, call, place_in(ROLE_B, call->trans_b, slice.start, block.column));
    point_at(part, ROLE_C, call, place_in(ROLE_C, 'N', block.row, block.column));
}

void parts_halve(struct parts *parts, const struct call *call)
{
    struct block first = call_extent(call, ROLE_C);
    struct block second = first;
    struct slice first_slice = {0, call->k};
    struct slice second_slice = first_slice;
    if (call->k > larger(first.rows, first.columns)) {
        second_slice.start = first_slice.length /= 2;
        second_slice.length -= second_slice.start;
    } else if (first.rows > first.columns) {
        second.row = first.rows /= 2;
        second.rows -= second.row;
    } else {
        second.column = first.columns /= 2;
        second.columns -= second.column;
    }
    parts->count = 0;
    parts_add(parts, call, first, first_slice);
    parts_add(parts, call, second, second_slice);
}
