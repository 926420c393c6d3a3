/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "jsonio.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

static unsigned int line_at(const char *text, size_t offset)
{
	unsigned int line = 1;

	for (size_t i = 0; i < offset; i++)
		line += text[i] == '\n';
	return line;
}

int json_parse(const char *text, size_t length, const char *name, struct json_object **ret,
	       struct b4ns_error *err)
{
	scoped_json object = NULL;
	struct json_tokener *tokener;
	enum json_tokener_error status;
	bool no_memory;
	size_t end;

	if (length > JSON_SIZE_MAX)
		return fail(err, -E2BIG, "%s: larger than %d MiB", name, JSON_SIZE_MAX >> 20);
	if (length >= 3 && !memcmp(text, "\xef\xbb\xbf", 3)) {
		text += 3;
		length -= 3;
	}
	tokener = json_tokener_new();
	if (!tokener)
		return fail(err, -ENOMEM, "%s: out of memory", name);
	/* json-c has no error for a lack of memory, and may leave a part out. */
	errno = 0;
	object = json_tokener_parse_ex(tokener, text, (int)length);
	no_memory = errno == ENOMEM;
	end = json_tokener_get_parse_end(tokener);
	status = json_tokener_get_error(tokener);
	json_tokener_free(tokener);

	if (no_memory)
		return fail(err, -ENOMEM, "%s: out of memory", name);
	if (status == json_tokener_continue)
		return fail(err, -EINVAL, "%s: %s", name,
			    length ? "the JSON ends too early" : "empty, where JSON is expected");
	if (status != json_tokener_success)
		return fail(err, -EINVAL, "%s: not JSON: %s on line %u", name,
			    json_tokener_error_desc(status), line_at(text, end));
	if (end < length)
		return fail(err, -EINVAL, "%s: text after the JSON, on line %u", name,
			    line_at(text, end));
	if (!json_object_is_type(object, json_type_object))
		return fail(err, -EINVAL, "%s: not a JSON object", name);
	*ret = json_object_get(object);
	return 0;
}

int json_read_fd(int fd, const char *name, struct json_object **ret, struct b4ns_error *err)
{
	scoped_string text = malloc(JSON_SIZE_MAX + 1);
	size_t length = 0;

	if (!text)
		return fail(err, -ENOMEM, "%s: out of memory", name);
	while (length <= JSON_SIZE_MAX) {
		ssize_t n = TEMP_FAILURE_RETRY(read(fd, text + length, JSON_SIZE_MAX + 1 - length));

		if (n < 0)
			return fail(err, -errno, "%s: %s", name, strerror(errno));
		if (n == 0)
			break;
		length += (size_t)n;
	}
	return json_parse(text, length, name, ret, err);
}

int json_read_file(const char *path, struct json_object **ret, struct b4ns_error *err)
{
	scoped_fd fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail(err, -errno, "%s: %s", path, strerror(errno));
	return json_read_fd(fd, path, ret, err);
}

int json_buffer_append(struct json_buffer *buffer, const char *data, size_t length)
{
	size_t total = buffer->length + length;

	if (total > JSON_SIZE_MAX)
		return -E2BIG;
	if (total >= buffer->room) {
		size_t room = MIN(2 * total, JSON_SIZE_MAX) + 1;
		char *larger = realloc(buffer->text, room);

		if (!larger)
			return -ENOMEM;
		buffer->text = larger;
		buffer->room = room;
	}
	memcpy(buffer->text + buffer->length, data, length);
	buffer->length = total;
	return 0;
}

int json_to_memfd(struct json_object *object)
{
	scoped_fd fd = memfd_create("json", MFD_CLOEXEC);
	const char *text;
	size_t length;

	if (fd < 0)
		return -errno;
	errno = 0;
	text = json_object_to_json_string_length(object, JSON_C_TO_STRING_PLAIN, &length);
	if (!object || !text || errno == ENOMEM || pwrite(fd, text, length, 0) != (ssize_t)length)
		return -ENOMEM;
	return fd_take(&fd);
}

struct json_object *json_member(struct json_object *object, const char *key, enum json_type type)
{
	struct json_object *value;

	if (!json_object_object_get_ex(object, key, &value) || !json_object_is_type(value, type))
		return NULL;
	return value;
}

const char *json_text(struct json_object *value)
{
	const char *text;

	if (!json_object_is_type(value, json_type_string))
		return NULL;
	text = json_object_get_string(value);
	return strlen(text) == (size_t)json_object_get_string_len(value) ? text : NULL;
}

const char *json_member_string(struct json_object *object, const char *key)
{
	return json_text(json_member(object, key, json_type_string));
}

long long json_member_number(struct json_object *object, const char *key)
{
	return json_object_get_int64(json_object_object_get(object, key));
}

size_t array_length(struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

bool array_get(struct json_object *array, size_t index, struct json_object **ret)
{
	if (index >= array_length(array))
		return false;
	*ret = json_object_array_get_idx(array, index);
	return true;
}

bool json_has_string(struct json_object *array, const char *string)
{
	array_foreach(item, array) {
		const char *text = json_text(item);

		if (text && !strcmp(text, string))
			return true;
	}
	return false;
}

bool json_set(struct json_object *object, const char *key, struct json_object *value)
{
	if (object && value && json_object_object_add(object, key, value) == 0)
		return true;
	json_object_put(value);
	return false;
}

bool json_push(struct json_object *array, struct json_object *value)
{
	if (array && value && json_object_array_add(array, value) == 0)
		return true;
	json_object_put(value);
	return false;
}

bool json_set_string(struct json_object *object, const char *key, const char *text)
{
	return !text || json_set(object, key, json_object_new_string(text));
}

bool json_set_number(struct json_object *object, const char *key, long long number)
{
	return json_set(object, key, json_object_new_int64(number));
}

bool json_set_boolean(struct json_object *object, const char *key, bool value)
{
	return json_set(object, key, json_object_new_boolean(value));
}
