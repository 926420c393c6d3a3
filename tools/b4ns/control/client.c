/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "client.h"

#include "exchange.h"
#include "unixsock.h"

int control_call(const char *path, struct json_object *request, int fd, struct json_object **ret,
		 struct b4ns_error *err)
{
	scoped_fd sock = unix_connect(path, err);
	int r = sock < 0 ? sock : exchange_send(sock, request, fd, -1, err) ?: exchange_await_reply(sock, ret, err);

	if (r == -EPIPE || r == -ETIMEDOUT)
		error_format(err, "%s: %s", path, err->message);
	return r;
}
