/* The models of textbook.py, for SPIN. A -D option names one, as in -DPETERSON_SWAPPED. */

#define WAIT(s) atomic { s > 0 -> s-- }

#if defined(BARRIER) || defined(BARRIER_ONE_TURNSTILE)

byte mutex = 1, first, second, count, begun[3];

active [3] proctype party() {
    byte round;
    for (round : 1 .. 2) {
        begun[_pid] = round;
        WAIT(mutex); count++;
        if
        :: count == 3 -> first = first + 3;
#ifdef BARRIER_ONE_TURNSTILE
            count = 0
#endif
        :: else
        fi;
        mutex++; WAIT(first);
#ifdef BARRIER
        WAIT(mutex); count--;
        if :: count == 0 -> second = second + 3 :: else fi;
        mutex++; WAIT(second);
#endif
        assert(begun[0] >= round && begun[1] >= round && begun[2] >= round)
    }
}

#elif defined(BOUNDED_BUFFER) || defined(BOUNDED_BUFFER_MUTEX_FIRST)

byte mutex = 1, spaces = 2, filled, length;

active [2] proctype produce() {
    byte item;
    for (item : 1 .. 2) { WAIT(spaces); WAIT(mutex); length++; assert(length <= 2); mutex++; filled++ }
}

active proctype consume() {
    byte item;
    for (item : 1 .. 4) {
#ifdef BOUNDED_BUFFER
        WAIT(filled); WAIT(mutex);
#else
        WAIT(mutex); WAIT(filled);
#endif
        assert(length > 0); length--; mutex++; spaces++
    }
}

#elif defined(READERS_AND_WRITERS) || defined(READERS_NO_MUTEX)

#ifdef READERS_AND_WRITERS
#define PERMITS 1
#define WRITERS 2
#else
#define PERMITS 2
#define WRITERS 1
#endif
byte mutex = PERMITS, empty_room = 1, page[2];
short reading;

active [2] proctype read() {
    short seen;
    WAIT(mutex); seen = reading; reading = seen + 1;
    if :: reading == 1 -> WAIT(empty_room) :: else fi;
    mutex++;
    seen = page[0]; assert(seen == page[1]);
    WAIT(mutex); seen = reading; reading = seen - 1;
    if :: reading == 0 -> empty_room++ :: else fi;
    mutex++
}

active [WRITERS] proctype write() { WAIT(empty_room); page[0]++; page[1]++; empty_room++ }

#else

bool wants[2], choosing[2];
byte turn, inside, number[2];
#define me _pid
#define other (1 - _pid)

active [2] proctype process() {
    byte seen;
#if defined(LOOK_THEN_RAISE)
    !wants[other]; wants[me] = true;
#elif defined(RAISE_THEN_LOOK)
    wants[me] = true; !wants[other];
#elif defined(BACK_OFF)
    wants[me] = true;
    do :: wants[other] -> wants[me] = false; wants[me] = true :: else -> break od;
#elif defined(PETERSON)
    wants[me] = true; turn = other; !wants[other] || turn == me;
#elif defined(PETERSON_SWAPPED)
    turn = other; wants[me] = true; !wants[other] || turn == me;
#elif defined(DEKKER)
    wants[me] = true;
    do
    :: wants[other] -> if :: turn != me -> wants[me] = false; turn == me; wants[me] = true :: else fi
    :: else -> break
    od;
#elif defined(HYMAN)
    wants[me] = true;
    do :: turn != me -> !wants[other]; turn = me :: else -> break od;
#elif defined(BAKERY) || defined(BAKERY_NO_CHOOSING)
    choosing[me] = true; seen = number[other]; number[me] = seen + 1; choosing[me] = false;
#ifdef BAKERY
    !choosing[other];
#endif
    number[other] == 0 || number[me] < number[other] || (number[me] == number[other] && me < other);
#else
#error name a model
#endif
    inside++; assert(inside == 1); inside--;
#ifdef DEKKER
    turn = other;
#endif
    wants[me] = false; number[me] = 0
}

#endif
