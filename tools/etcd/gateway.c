/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gateway.h"

#include <curl/curl.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <string.h>

#include "base/socket.h"

#define MEMBERS_MAX 32
#define CONNECT_TIMEOUT_MS 2000L
#define SILENCE_SECONDS 4L /* a large answer may take longer, as long as it moves */
#define CALL_TIMEOUT_MS 120000L
#define LAST_CALL_TIMEOUT_MS 1000L
#define DEAD_PEER_MS 6000

/* The gRPC status codes that we tell apart. */
enum {
	GRPC_NOT_FOUND = 5,
	GRPC_FAILED_PRECONDITION = 9
};

struct gateway {
	char *members[MEMBERS_MAX];
	size_t n_members, current;
	unsigned int failures;
	CURLM *multi;
	CURL *easy;
	struct curl_slist *headers;
	char curl_error[CURL_ERROR_SIZE];
	atomic_bool interrupted, cancelled;
};

struct transfer {
	const char *method, *body;
	long timeout_ms;
	bool last;
	gateway_message_fn fn; /* NULL unless it is a stream */
	void *userdata;

	struct json_buffer answer;
	int result; /* why we ended it */
	struct b4ns_error *err;
};

static int add_member(struct gateway *gateway, const char *text, bool wants_tls,
		      struct b4ns_error *err)
{
	const char *guess = strstr(text, "://") ? "" : wants_tls ? "https://" : "http://";
	scoped_string full = NULL;
	CURLUcode code;
	CURLU *url;
	char *member = NULL;

	if (gateway->n_members == MEMBERS_MAX)
		return fail(err, -E2BIG, "--etcd takes %d URLs at most", MEMBERS_MAX);
	if (asprintf(&full, "%s%s", guess, text) < 0) {
		full = NULL;
		return fail(err, -ENOMEM, "out of memory");
	}
	url = curl_url();
	code = curl_url_set(url, CURLUPART_URL, full, CURLU_DISALLOW_USER)
		       ?: curl_url_get(url, CURLUPART_URL, &member, 0);
	curl_url_cleanup(url);
	if (code != CURLUE_OK)
		return fail(err, -EINVAL, "--etcd '%s': %s", text, curl_url_strerror(code));
	gateway->members[gateway->n_members++] = member;

	for (size_t end = strlen(member); member[end - 1] == '/'; end--)
		member[end - 1] = '\0';
	if (!strncmp(member, "https://", 8))
		return 0;
	if (strncmp(member, "http://", 7) != 0)
		return fail(err, -EINVAL, "--etcd '%s': use http:// or https://", text);
	if (wants_tls)
		return fail(err, -EINVAL, "--etcd '%s': certificates need https://", text);
	return 0;
}

static int add_members(struct gateway *gateway, const struct cluster_options *options,
		       struct b4ns_error *err)
{
	scoped_string list = strdup(options->endpoints);
	char *rest = list, *item;

	if (!list)
		return fail(err, -ENOMEM, "out of memory");
	while ((item = strtok_r(rest, LIST_SEPARATORS, &rest))) {
		int r = add_member(gateway, item, options->cacert || options->cert, err);

		if (r < 0)
			return r;
	}
	return gateway->n_members ? 0 : fail(err, -EINVAL, "--etcd names no URL");
}

static int set_certificates(CURL *easy, const struct cluster_options *options,
			    struct b4ns_error *err)
{
	const struct {
		const char *flag, *path;
		CURLoption option;
	} files[] = {
		{ "--etcd-cacert", options->cacert, CURLOPT_CAINFO },
		{ "--etcd-cert", options->cert, CURLOPT_SSLCERT },
		{ "--etcd-key", options->key, CURLOPT_SSLKEY },
	};

	if (options->key && !options->cert)
		return fail(err, -EINVAL, "--etcd-key needs --etcd-cert");
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (!files[i].path)
			continue;
		if (access(files[i].path, R_OK) < 0)
			return fail(err, -errno, "%s %s: %s", files[i].flag, files[i].path,
				    strerror(errno));
		if (curl_easy_setopt(easy, files[i].option, files[i].path) != CURLE_OK)
			return fail(err, -ENOMEM, "out of memory");
	}
	/* Otherwise the system's authorities would be trusted too. */
	if (options->cacert)
		curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
	return 0;
}

/* A watch is silent when nothing changes, so TCP has to notice that its peer has gone. */
static int on_socket(void *userdata, curl_socket_t fd, curlsocktype purpose)
{
	socket_set(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, DEAD_PEER_MS);
	return CURL_SOCKOPT_OK;
}

static int deliver_lines(struct transfer *transfer, size_t searched)
{
	struct json_buffer *answer = &transfer->answer;
	char *line = answer->text, *end = line + answer->length, *newline;

	for (char *from = line + searched; (newline = memchr(from, '\n', end - from));
	     from = line = newline + 1) {
		scoped_json message = NULL;
		int r = json_parse(line, newline - line, "the answer", &message, transfer->err)
				?: transfer->fn(transfer->userdata, message, transfer->err);

		if (r < 0)
			return r;
	}
	answer->length = end - line;
	memmove(answer->text, line, answer->length);
	return 0;
}

static int receive(struct transfer *transfer, const char *data, size_t length)
{
	size_t before = transfer->answer.length;
	int r = json_buffer_append(&transfer->answer, data, length);

	if (r == -E2BIG)
		return fail(transfer->err, -EMSGSIZE, "the answer is too large");
	if (r < 0)
		return fail(transfer->err, r, "out of memory");
	return transfer->fn ? deliver_lines(transfer, before) : 0;
}

static size_t on_data(char *data, size_t one, size_t length, void *userdata)
{
	struct transfer *transfer = userdata;

	transfer->result = receive(transfer, data, length);
	return transfer->result < 0 ? 0 : length;
}

static int configure(struct gateway *gateway, const struct cluster_options *options,
		     struct b4ns_error *err)
{
	CURL *easy = gateway->easy = curl_easy_init();

	gateway->multi = curl_multi_init();
	/* A member that is cut off from the others would go on serving what it last knew. */
	gateway->headers = curl_slist_append(NULL, "Grpc-Metadata-Hasleader: true");
	if (!easy || !gateway->multi || !gateway->headers ||
	    !curl_slist_append(gateway->headers, "Content-Type: application/json") ||
	    curl_easy_setopt(easy, CURLOPT_PROXY, "") != CURLE_OK)
		return fail(err, -ENOMEM, "out of memory");
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, gateway->headers);
	curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, gateway->curl_error);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_data);
	curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
	curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, on_socket);
	curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, 3L);
	curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, 1L);
	return set_certificates(easy, options, err);
}

int gateway_new(const struct cluster_options *options, struct gateway **ret, struct b4ns_error *err)
{
	scoped_gateway gateway = calloc(1, sizeof(*gateway));
	int r;

	if (!gateway)
		return fail(err, -ENOMEM, "out of memory");
	r = configure(gateway, options, err) ?: add_members(gateway, options, err);
	if (r < 0)
		return r;
	*ret = gateway;
	gateway = NULL;
	return 0;
}

void gateway_free(struct gateway *gateway)
{
	if (!gateway)
		return;
	curl_easy_cleanup(gateway->easy);
	curl_multi_cleanup(gateway->multi);
	curl_slist_free_all(gateway->headers);
	for (size_t i = 0; i < gateway->n_members; i++)
		curl_free(gateway->members[i]);
	free(gateway);
}

static int wait_for_end(struct gateway *gateway, struct transfer *transfer)
{
	CURLMsg *done;
	int count;

	for (;;) {
		if (gateway->cancelled && !transfer->last)
			return fail(transfer->err, -ECANCELED, "stopping");
		if (transfer->fn && atomic_exchange(&gateway->interrupted, false))
			return fail(transfer->err, -EINTR, "interrupted");
		if (curl_multi_perform(gateway->multi, &count) != CURLM_OK)
			return fail(transfer->err, -ENOMEM, "out of memory");
		done = curl_multi_info_read(gateway->multi, &count);
		if (done)
			break;
		curl_multi_poll(gateway->multi, NULL, 0, INT_MAX, NULL);
	}
	if (transfer->result < 0 || done->data.result == CURLE_OK)
		return transfer->result;
	return fail(transfer->err, -EHOSTUNREACH, "%s",
		    *gateway->curl_error ? gateway->curl_error
					 : curl_easy_strerror(done->data.result));
}

static int perform(struct gateway *gateway, struct transfer *transfer)
{
	scoped_string url = NULL;
	int r;

	if (asprintf(&url, "%s/v3/%s", gateway->members[gateway->current], transfer->method) < 0)
		url = NULL;
	curl_easy_setopt(gateway->easy, CURLOPT_POSTFIELDS, transfer->body);
	curl_easy_setopt(gateway->easy, CURLOPT_TIMEOUT_MS, transfer->timeout_ms);
	curl_easy_setopt(gateway->easy, CURLOPT_LOW_SPEED_LIMIT, transfer->fn ? 0L : 1L);
	curl_easy_setopt(gateway->easy, CURLOPT_LOW_SPEED_TIME, SILENCE_SECONDS);
	curl_easy_setopt(gateway->easy, CURLOPT_WRITEDATA, transfer);
	if (!url || curl_easy_setopt(gateway->easy, CURLOPT_URL, url) != CURLE_OK ||
	    curl_multi_add_handle(gateway->multi, gateway->easy) != CURLM_OK)
		return fail(transfer->err, -ENOMEM, "out of memory");
	r = wait_for_end(gateway, transfer);
	curl_multi_remove_handle(gateway->multi, gateway->easy);
	return r;
}

/* A streaming method reports its failure in the body, under the status 200. */
static int check_answer(long status, struct json_object *answer, struct b4ns_error *err)
{
	struct json_object *error = json_member(answer, "error", json_type_object);
	const char *message = json_member_string(error ?: answer, "message");
	int code = json_object_get_int(json_member(answer, "code", json_type_int));

	if (!message && status == 200 && answer)
		return 0;
	if (!message)
		return fail(err, -EHOSTUNREACH,
			    "HTTP status %ld, and no answer of etcd's v3 gateway", status);
	error_format(err, "%s", message);
	if (status / 100 != 4 || status == 408)
		return -EHOSTUNREACH;
	return code == GRPC_NOT_FOUND		  ? -ENOENT
	       : code == GRPC_FAILED_PRECONDITION ? -EEXIST
						  : -EREMOTEIO;
}

static int call_member(struct gateway *gateway, struct transfer transfer, struct json_object **ret)
{
	scoped_json answer = NULL;
	long status = 0;
	int r = perform(gateway, &transfer);

	if (r == 0) {
		curl_easy_getinfo(gateway->easy, CURLINFO_RESPONSE_CODE, &status);
		json_parse(transfer.answer.text ?: "", transfer.answer.length, "", &answer, NULL);
		r = check_answer(status, answer, transfer.err);
	}
	free(transfer.answer.text);
	if (r == 0 && ret)
		*ret = json_object_get(answer);
	return r;
}

static int blame_member(struct gateway *gateway, int r, struct b4ns_error *err)
{
	if (r < 0 && err)
		error_format(err, "etcd at %s: %s", gateway->members[gateway->current],
			     err->message);
	if (r == -EHOSTUNREACH) {
		gateway->failures++;
		gateway->current = (gateway->current + 1) % gateway->n_members;
	}
	return r;
}

int gateway_call(struct gateway *gateway, const char *method, const char *body,
		 struct json_object **ret, struct b4ns_error *err)
{
	struct transfer transfer = { method, body, CALL_TIMEOUT_MS, .err = err };
	int r = -EHOSTUNREACH;

	for (size_t i = 0; i < gateway->n_members && r == -EHOSTUNREACH; i++)
		r = blame_member(gateway, call_member(gateway, transfer, ret), err);
	return r;
}

void gateway_last_call(struct gateway *gateway, const char *method, const char *body)
{
	call_member(gateway, (struct transfer){ method, body, LAST_CALL_TIMEOUT_MS, .last = true },
		    NULL);
}

int gateway_stream(struct gateway *gateway, const char *method, const char *body,
		   gateway_message_fn fn, void *userdata, struct b4ns_error *err)
{
	struct transfer transfer = { method, body, .fn = fn, .userdata = userdata, .err = err };
	int r = perform(gateway, &transfer) ?: fail(err, -EHOSTUNREACH, "the stream has ended");

	free(transfer.answer.text);
	return blame_member(gateway, r, err);
}

bool gateway_sleep(struct gateway *gateway, int ms)
{
	int64_t deadline = now_ms() + ms;

	while (!gateway->cancelled && !atomic_exchange(&gateway->interrupted, false) && ms > 0) {
		curl_multi_poll(gateway->multi, NULL, 0, ms, NULL);
		ms = (int)(deadline - now_ms());
	}
	return !gateway->cancelled;
}

unsigned int gateway_failures(const struct gateway *gateway)
{
	return gateway->failures;
}

void gateway_interrupt(struct gateway *gateway)
{
	gateway->interrupted = true;
	curl_multi_wakeup(gateway->multi);
}

void gateway_cancel(struct gateway *gateway)
{
	gateway->cancelled = true;
	curl_multi_wakeup(gateway->multi);
}
