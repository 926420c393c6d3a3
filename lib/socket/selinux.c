/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "socket/selinux.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/xattr.h>

#include "base/util.h"

/* The choice belongs to one thread, and only that thread may write it. See proc(5). */
#define SOCKCREATE "/proc/thread-self/attr/sockcreate"
#define NO_CHOICE "\n"

static bool read_context(int fd, struct selinux_context *ret)
{
	ssize_t length = fgetxattr(fd, "security.selinux", ret->text, sizeof(ret->text) - 1);

	ret->text[MAX(length, 0)] = '\0';
	return length > 0;
}

static int choose(const char *text)
{
	scoped_fd choice = checked(open(SOCKCREATE, O_WRONLY | O_CLOEXEC));
	int r = choice < 0 ? choice : checked(pwrite(choice, text, strlen(text), 0));

	if (r < 0)
		return is_shortage(r) ? r : -EACCES;
	return fd_take(&choice);
}

void selinux_examine(struct selinux *ret, int sample)
{
	scoped_fd choice = -1;

	*ret = (struct selinux){ 0 };
	/* Until a policy is loaded, some kernels give a bare name such as "kernel". */
	if (!read_context(sample, &ret->own) || !strchr(ret->own.text, ':')) {
		ret->own.text[0] = '\0';
		return;
	}
	/* Asked once, since each refusal is a line in the audit log. */
	choice = choose(NO_CHOICE);
	ret->may_choose = choice != -EACCES;
}

void selinux_read(const struct selinux *selinux, int fd, struct selinux_context *ret)
{
	ret->text[0] = '\0';
	ret->refused = false;
	if (!selinux->own.text[0])
		return;
	if (!read_context(fd, ret))
		ret->refused = true;
	else if (strcmp(ret->text, selinux->own.text) == 0)
		ret->text[0] = '\0';
	else
		ret->refused = !selinux->may_choose;
}

int selinux_begin(const struct selinux_context *context)
{
	return context->refused ? -EACCES : choose(context->text);
}

void selinux_end(int choice)
{
	/* This takes the same permission as the choice did, and no descriptor. */
	while (pwrite(choice, NO_CHOICE, strlen(NO_CHOICE), 0) < 0 && errno == EINTR)
		continue;
	close(choice);
}

int selinux_socket(const struct selinux_context *context, int family, int type)
{
	int choice, fd;

	if (selinux_is_ours(context))
		return checked(socket(family, type | SOCK_CLOEXEC, 0));
	choice = selinux_begin(context);
	if (choice < 0)
		return choice;
	fd = checked(socket(family, type | SOCK_CLOEXEC, 0));
	selinux_end(choice);
	return fd;
}
