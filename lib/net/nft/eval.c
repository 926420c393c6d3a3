/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Following a connection's packets through a ruleset. Where a test may go either way, both ways are
 * followed, and where they meet again only what they agree on stays known.
 */

#include "net/nft/program.h"

#include <linux/netfilter.h>
#include <linux/netfilter_ipv4.h>

#define DEPTH_MAX 16
#define EFFORT_MAX 2000000

/* What is known of the packet at one place in the rules. */
struct state {
	bool reached, masqueraded;
	struct marks marks, known;
};

struct walk {
	const struct ruleset *ruleset;
	const struct transit *transit;
	struct sighting packet;
	struct state accepted; /* by the chain of the current hook */
	bool endangered;
	size_t effort;
};

/* One chain's run. */
struct frame {
	struct walk *walk;
	int depth;
	struct state here; /* within the rule */
	struct state next; /* after it */
	struct state returned;
};

static void join(struct state *into, const struct state *other)
{
	if (!other->reached)
		return;
	if (!into->reached)
		*into = *other;
	into->masqueraded &= other->masqueraded;
	into->known.packet &= other->known.packet & ~(into->marks.packet ^ other->marks.packet);
	into->known.connection &=
		other->known.connection & ~(into->marks.connection ^ other->marks.connection);
}

static struct state run_chain(struct walk *walk, uint64_t id, struct state state, int depth);

/* NOLINTNEXTLINE(misc-no-recursion) */
static void obey(void *userdata, const struct verdict *verdict)
{
	struct frame *frame = userdata;
	struct walk *walk = frame->walk;
	struct state state = frame->here;
	enum action action = verdict->action;

	if (action == ACTION_JUMP || action == ACTION_GOTO)
		state = run_chain(walk, verdict->chain, state, frame->depth + 1);
	state.masqueraded |= action == ACTION_MASQUERADE;
	walk->endangered |= action == ACTION_DROP || action == ACTION_DIVERT;
	if (action == ACTION_CONTINUE || action == ACTION_JUMP)
		join(&frame->next, &state);
	else if (action == ACTION_RETURN || action == ACTION_GOTO)
		join(&frame->returned, &state);
	else if (action != ACTION_DROP)
		join(&walk->accepted, &state);
}

static void count_effort(void *userdata, const struct verdict *verdict)
{
	((struct frame *)userdata)->walk->effort++;
}

static struct reading read_operand(struct frame *frame, const struct step *step)
{
	struct sighting *packet = &frame->walk->packet;

	packet->value.marks = frame->here.marks;
	packet->known.marks = frame->here.known;
	return operand_read(&step->operand, packet);
}

static void set_mark(struct state *state, const struct step *step, const struct reading *reading)
{
	bool own = step->at == offsetof(struct marks, packet);
	uint32_t *mark = own ? &state->marks.packet : &state->marks.connection;
	uint32_t *known = own ? &state->known.packet : &state->known.connection;
	uint32_t least, most;

	memcpy(&least, reading->least, sizeof(least));
	memcpy(&most, reading->most, sizeof(most));
	*mark = (*mark & step->keep) ^ least;
	*known = (*known | ~step->keep) & ~(least ^ most);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void run_rule(struct frame *frame, const struct step *step)
{
	struct walk *walk = frame->walk;
	struct reading key[KEY_MAX / 4];
	size_t parts = 0;

	for (; step->kind != STEP_VERDICT; step++) {
		enum match match = YES;

		key[parts] = read_operand(frame, step);
		if (step->kind == STEP_TEST)
			match = reading_within(key, &walk->packet, step->low, step->high);
		if (step->kind == STEP_MARK)
			set_mark(&frame->here, step, key);
		if (step->kind == STEP_KEY && step[1].kind == STEP_KEY)
			parts++;
		else if (step->kind == STEP_KEY) {
			step++;
			match = set_look_up(&walk->ruleset->sets[step->set], key, parts + 1,
					    &walk->packet, step->dispatches ? obey : count_effort,
					    frame);
			parts = 0;
		}
		if (step->inverted)
			match = YES - match;
		if (match != YES)
			join(&frame->next, &frame->here);
		if (match == NO || (step->kind == STEP_LOOKUP && step->dispatches))
			return;
	}
	obey(frame, &step->verdict);
}

/* Gives the packet as it comes back from the chain. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static struct state run_chain(struct walk *walk, uint64_t id, struct state state, int depth)
{
	const struct chain *chain = ruleset_find_chain(walk->ruleset, id);
	struct frame frame = { walk, depth, .next = state };

	walk->effort += 1 + (chain ? chain->n_steps : 0);
	if (!chain || depth > DEPTH_MAX || walk->effort > EFFORT_MAX) {
		walk->endangered = true;
		return state;
	}
	if (chain->serves && walk->packet.stranger >= 0)
		return state;
	for (size_t i = 0; i < chain->n_steps && frame.next.reached; i++) {
		const struct step *step = &walk->ruleset->steps[chain->first_step + i];

		if (i > 0 && step[-1].kind != STEP_VERDICT)
			continue;
		frame.here = frame.next;
		frame.next.reached = false;
		run_rule(&frame, step);
	}
	join(&frame.returned, &frame.next);
	return frame.returned;
}

/* Whether the chain sees the packet at that hook of the IP layer, or just beneath it. */
static enum match attends(const struct entrance *entrance, int family, int hook, bool forwarded)
{
	bool arrives = hook == NF_INET_PRE_ROUTING;

	/* We do not read which devices such a chain is for. */
	if (entrance->family == NFPROTO_NETDEV)
		return hook == (entrance->hook == NF_NETDEV_INGRESS ? NF_INET_PRE_ROUTING
								    : NF_INET_POST_ROUTING)
			       ? MAYBE
			       : NO;
	if (entrance->family == NFPROTO_BRIDGE)
		return forwarded && arrives ? MAYBE : NO;
	if (entrance->family != NFPROTO_INET && entrance->family != family)
		return NO;
	if (entrance->hook == NF_INET_INGRESS)
		return arrives ? MAYBE : NO;
	return entrance->hook == hook ? YES : NO;
}

static struct state run_hook(struct walk *walk, int hook, enum leg leg, struct state state)
{
	const struct transit *transit = walk->transit;
	const struct device *in = leg == LEG_REPLY ? transit->out : transit->in;
	const struct device *out = leg == LEG_REPLY ? transit->in : transit->out;
	const struct ruleset *ruleset = walk->ruleset;

	for (size_t i = 0; i < ruleset->n_entrances && state.reached; i++) {
		const struct entrance *entrance = &ruleset->entrances[i];
		enum match match = attends(entrance, walk->packet.value.family, hook, in && out);
		struct state returned;

		if (match == NO || (entrance->is_nat && leg != LEG_FIRST))
			continue;
		packet_put_devices(&walk->packet, in, hook == NF_INET_PRE_ROUTING ? NULL : out,
				   match == YES);
		/* A reply bears the address of the masquerade until NAT has undone that. */
		if (leg == LEG_REPLY && state.masqueraded) {
			bool hidden = hook == NF_INET_PRE_ROUTING &&
				      (match == MAYBE || entrance->priority < NF_IP_PRI_NAT_DST);

			packet_put_end(&walk->packet, true,
				       hidden ? &(struct endpoint){ transit->disguise }
					      : &transit->from,
				       hidden || !out);
		}
		walk->accepted = match == MAYBE ? state : (struct state){ 0 };
		returned = run_chain(walk, entrance->chain, state, 0);
		if (entrance->drops)
			walk->endangered |= returned.reached;
		else
			join(&walk->accepted, &returned);
		state = walk->accepted;
	}
	return state;
}

static struct state run_leg(struct walk *walk, enum leg leg, struct state state)
{
	const struct transit *transit = walk->transit;
	bool arrives = leg == LEG_REPLY ? transit->out : transit->in;
	bool leaves = leg == LEG_REPLY ? transit->in : transit->out;

	packet_describe(&walk->packet, transit, leg);
	state.marks.packet = 0;
	state.known.packet = UINT32_MAX;
	state = run_hook(walk, arrives ? NF_INET_PRE_ROUTING : NF_INET_LOCAL_OUT, leg, state);
	/* The route is chosen here, and we have asked for that of a packet with no mark. */
	if (state.reached && transit->routes->by_mark &&
	    (state.marks.packet || ~state.known.packet))
		walk->endangered = true;
	if (arrives)
		state = run_hook(walk, leaves ? NF_INET_FORWARD : NF_INET_LOCAL_IN, leg, state);
	return leaves ? run_hook(walk, NF_INET_POST_ROUTING, leg, state) : state;
}

enum passage ruleset_judge(const struct ruleset *ruleset, const struct transit *transit)
{
	struct state state = { .reached = true, .known.connection = UINT32_MAX };
	struct walk walk = { ruleset, transit };
	bool masqueraded;

	if (ruleset->n_entrances == 0)
		return PASSAGE_OPEN;
	state = run_leg(&walk, LEG_FIRST, state);
	/* An open connection has its translation and its mark from that packet, and no more. */
	if (transit->established) {
		walk.endangered = false;
		if (!state.reached)
			state = (struct state){ true, .known.connection = UINT32_MAX,
						.masqueraded = transit->in && transit->out &&
							       transit->in != transit->out };
	}
	masqueraded = state.masqueraded;
	state = run_leg(&walk, LEG_LATER, run_leg(&walk, LEG_REPLY, state));
	if (!state.reached)
		return PASSAGE_CLOSED;
	if (walk.endangered)
		return PASSAGE_UNSURE;
	return masqueraded ? PASSAGE_MASQUERADED : PASSAGE_OPEN;
}
