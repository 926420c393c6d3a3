/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Lines of strace: whatever they hold, the report is JSON, and every descriptor is accounted for. */

#include "fuzz.h"
#include "jsonio.h"
#include "trace/reader.h"
#include "trace/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped_string text = fuzz_string(data, size);
	scoped_string report = NULL;
	scoped_json parsed = NULL;
	struct sockets sockets;
	struct reader *reader;
	size_t length;
	FILE *out = open_memstream(&report, &length);

	sockets_init(&sockets);
	reader = reader_new(&sockets);
	for (char *rest = text; rest;)
		reader_take(reader, strsep(&rest, "\n"));
	reader_finish(reader);
	reader_free(reader);
	list_for_each(struct traced_socket, socket, &sockets.list, link)
		require(socket->holders == 0);

	require(report_json(out, &sockets, 0) && fflush(out) == 0);
	parsed = json_tokener_parse(report);
	require(parsed);
	report_text(out, &sockets);
	fclose(out);
	sockets_clear(&sockets);
	return 0;
}
