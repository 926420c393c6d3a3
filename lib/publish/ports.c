/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "publish/ports.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/random.h>

#include "base/socket.h"

int port_table_init(struct port_table *table)
{
	pthread_mutex_init(&table->lock, NULL);
	pthread_cond_init(&table->unseen, NULL);
	list_init(&table->changes);
	list_init(&table->ports);
	list_init(&table->offers);
	list_init(&table->members);
	table->placeholder = checked(eventfd(0, EFD_CLOEXEC));
	if (table->placeholder < 0)
		return table->placeholder;
	/* Restored ports bring the ids of earlier processes. */
	return getrandom(&table->first_id, sizeof(table->first_id), 0) < 0 ? checked(-1) : 0;
}

void port_release_locked(struct port *port)
{
	if (--port->references > 0)
		return;
	fd_drop(&port->fd);
	free(port);
}

static void note_change(struct port_table *table, struct port *port)
{
	port->references += !list_linked(&port->change);
	list_move_to_end(&table->changes, &port->change);
}

void port_forget_change(struct port *port)
{
	port->references -= list_linked(&port->change);
	list_remove(&port->change);
}

void port_insert(struct port_table *table, struct port *port, struct port_owner *owner)
{
	port->references = 1;
	port->owner = owner;
	port->serial = ++table->serial;
	port->id = table->first_id + port->serial;
	table->n_vacant += owner == NULL;
	list_move_to_end(&table->ports, &port->link);
	note_change(table, port);
}

void port_table_clear(struct port_table *table)
{
	list_for_each(struct port, port, &table->changes, change)
		port_release_locked(port);
	list_for_each(struct port, port, &table->ports, link)
		port_release_locked(port);
	list_for_each(struct port, port, &table->offers, link)
		port_release_locked(port);
	subnets_clear(&table->peers);
	fd_drop(&table->placeholder);
	pthread_cond_destroy(&table->unseen);
	pthread_mutex_destroy(&table->lock);
}

static void close_locked(struct port *port)
{
	if (port->watcher)
		loop_remove(port->watcher, port->fd);
	port->watcher = NULL;
	if (port->protocol != IPPROTO_TCP || port->flags & B4NS_PORT_ACTIVATED)
		return;
	/* The socket stays bound, and without SO_REUSEADDR nobody can bind beside it. */
	if (socket_get(port->fd, SOL_SOCKET, SO_ACCEPTCONN) > 0) {
		shutdown(port->fd, SHUT_RD);
		socket_set(port->fd, SOL_SOCKET, SO_REUSEADDR, 0);
	}
}

void port_set_owner(struct port_table *table, struct port *port, struct port_owner *owner)
{
	if (owner != port->owner)
		note_change(table, port);
	table->n_vacant += (owner == NULL) - (port->owner == NULL);
	port->owner = owner;
	port->is_in_use = false;
}

static void keep_for_reuse(struct port_table *table, const struct port *port)
{
	struct port *offer = malloc(sizeof(*offer));

	if (!offer)
		return;
	*offer = (struct port){ fd_copy(port->fd),   port->protocol,   port->host,     0,
				B4NS_PORT_ACTIVATED, port->dual_stack, .references = 1 };
	if (offer->fd < 0)
		free(offer);
	else
		list_append(&table->offers, &offer->link);
}

void port_remove(struct port_table *table, struct port *port)
{
	close_locked(port);
	if (port->flags & B4NS_PORT_ACTIVATED)
		keep_for_reuse(table, port);
	table->n_vacant -= port->owner == NULL;
	port->owner = NULL;
	list_remove(&port->link);
	if (port->was_taken)
		note_change(table, port);
	else
		port_forget_change(port);
	/* Another thread may be about to use the number, but the port is to be free at once. */
	if (port->references > 1)
		dup3(table->placeholder, port->fd, O_CLOEXEC);
	port_release_locked(port);
}

void port_table_announce(struct port_table *table, struct port_owner *to)
{
	table->generation++;
	list_for_each(struct port_owner, member, &table->members, membership)
		if (!to || member == to)
			loop_wake(member->loop);
}

void ports_join(struct port_owner *owner)
{
	struct port_table *table = owner->table;
	scoped_lock(&table->lock);

	list_append(&table->members, &owner->membership);
}

void ports_leave(struct port_owner *owner)
{
	struct port_table *table = owner->table;
	bool vacated = false;
	scoped_lock(&table->lock);

	list_remove(&owner->membership);
	list_for_each(struct port, port, &table->ports, link) {
		if (port->owner != owner)
			continue;
		if (port->flags & B4NS_PORT_SHARED) {
			close_locked(port);
			port_set_owner(table, port, NULL);
			vacated = true;
		} else {
			port_remove(table, port);
		}
	}
	if (vacated)
		port_table_announce(table, NULL);
}

void ports_wait_until_unseen(struct port_owner *owner)
{
	scoped_lock(&owner->table->lock);

	while (owner->viewers)
		pthread_cond_wait(&owner->table->unseen, &owner->table->lock);
}

size_t ports_offer(struct port_owner *owner, port_offer_fn accept, void *userdata)
{
	struct port_table *table = owner->table;
	size_t n_taken = 0;
	scoped_lock(&table->lock);

	list_for_each(struct port, port, &table->ports, link) {
		if ((port->owner ? port->owner != owner || port->is_in_use : owner->shuns_shared) ||
		    !accept(userdata, port))
			continue;
		n_taken += port->owner == NULL;
		port_set_owner(table, port, owner);
		port->is_in_use = true;
		port->references++;
	}
	return n_taken;
}

void port_release(struct port_table *table, struct port *port)
{
	scoped_lock(&table->lock);

	port_release_locked(port);
}

bool port_belongs_to(struct port_owner *owner, const struct port *port)
{
	scoped_lock(&owner->table->lock);

	return port->owner == owner;
}

int port_open(struct port_owner *owner, struct port *port, struct loop *loop, struct watch *watch)
{
	int r = 0;
	scoped_lock(&owner->table->lock);

	if (port->owner != owner || port->watcher)
		return 0;
	/* Connections inherit SO_REUSEADDR, so their TIME_WAIT does not hold the port. */
	if (port->protocol == IPPROTO_TCP && !(port->flags & B4NS_PORT_ACTIVATED))
		r = socket_set(port->fd, SOL_SOCKET, SO_REUSEADDR, 1)
			    ?: checked(listen(port->fd, INT_MAX));
	r = r ?: loop_add(loop, port->fd, EPOLLIN, watch);
	if (r == 0)
		port->watcher = loop;
	else
		close_locked(port);
	return r;
}

void port_close(struct port_owner *owner, struct port *port)
{
	scoped_lock(&owner->table->lock);

	if (port->owner == owner)
		close_locked(port);
}

void port_withdraw(struct port_owner *owner, struct port *port)
{
	struct port_table *table = owner->table;
	scoped_lock(&table->lock);

	if (port->owner != owner)
		return;
	port_remove(table, port);
	port_table_announce(table, owner);
}

bool ports_admit_peer(struct port_table *table, const struct ip *ip)
{
	scoped_lock(&table->lock);

	return subnets_contain(&table->peers, ip);
}
