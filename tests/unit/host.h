/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Moves this process, which must have one thread, to a host of its own: new user and network
 * namespaces with the addresses 192.0.2.1 and 2001:db8::1, and no way out.  Any user can do that,
 * unless the machine forbids it, as some that build packages do.  Then this skips the whole program.
 */
void test_host_enter(void);

/* Leaves the process as an ordinary user of that host. */
void test_host_drop_privileges(void);
