/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caller/labels.h"
#include "caller/callers.h"

void names_expect(struct callers *callers, bool peer)
{
	callers->journal->shared->names_differ[peer] = true;
}

int name_socket(struct callers *callers, int fd, int family, const struct label *label,
		ino_t *inode)
{
	names_expect(callers, false);
	if (label->kind != LABEL_LOCAL || label->family != family)
		names_expect(callers, true);
	return label_write(&callers->journal->shared->labels, fd, label, inode);
}

struct label socket_label(const struct callers *callers, int fd)
{
	return label_read(&callers->journal->shared->labels, fd);
}
