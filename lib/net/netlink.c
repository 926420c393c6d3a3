/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/netlink.h"

#include <linux/filter.h>

#define ANSWER_SIZE 16384

/* A notice bears the port id of whoever made the change. */
int netlink_ignore_own_changes(int fd)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct nlmsghdr, nlmsg_pid)),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, htonl(0xffff0000)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htonl(OWN_ID_BASE), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, 0),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
	};
	struct sock_fprog program = { ARRAY_SIZE(code), code };

	return checked(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)));
}

int netlink_join(int fd, uint32_t groups)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = groups };

	return fd < 0 ? fd : checked(bind(fd, (struct sockaddr *)&address, sizeof(address)));
}

int netlink_adopt(int *fd, struct mnl_socket **ret)
{
	if (*fd < 0)
		return *fd;
	*ret = mnl_socket_fdopen(*fd);
	if (!*ret)
		return -ENOMEM;
	*fd = -1;
	return 0;
}

void netlink_close(struct mnl_socket **socket)
{
	if (*socket)
		mnl_socket_close(*socket);
	*socket = NULL;
}

void *netlink_begin(union netlink_request *request, uint16_t type, uint16_t flags, size_t size)
{
	/* libmnl leaves the padding of attributes as it finds it. */
	struct nlmsghdr *header = mnl_nlmsg_put_header(memset(request, 0, sizeof(*request)));

	header->nlmsg_type = type;
	header->nlmsg_flags = NLM_F_REQUEST | flags;
	return mnl_nlmsg_put_extra_header(header, size);
}

struct reply {
	netlink_fn fn;
	void *userdata;
	int result;
};

static int on_message(const struct nlmsghdr *message, void *userdata)
{
	struct reply *reply = userdata;

	reply->result = reply->result ?: reply->fn(message, reply->userdata);
	return message->nlmsg_flags & NLM_F_MULTI ? MNL_CB_OK : MNL_CB_STOP;
}

int netlink_ask(struct mnl_socket *socket, union netlink_request *request, netlink_fn fn,
		void *userdata)
{
	_Alignas(struct nlmsghdr) char buffer[ANSWER_SIZE];
	struct reply reply = { fn, userdata };
	int r = checked(mnl_socket_sendto(socket, request, request->header.nlmsg_len));

	while (r > 0) {
		r = checked(mnl_socket_recvfrom(socket, buffer, sizeof(buffer)));
		if (r > 0)
			r = checked(mnl_cb_run(buffer, r, 0, 0, on_message, &reply));
	}
	/* The rest of a dump would be taken for the next answer. */
	if (r < 0 && request->header.nlmsg_flags & NLM_F_DUMP)
		while (mnl_socket_recvfrom(socket, buffer, sizeof(buffer)) > 0 || errno == ENOSPC)
			continue;
	return r ?: reply.result;
}

static int note_attribute(const struct nlattr *attribute, void *userdata)
{
	struct attributes *attributes = userdata;
	uint16_t type = mnl_attr_get_type(attribute);

	if (type < ATTRIBUTES_MAX)
		attributes->of[type] = attribute;
	return MNL_CB_OK;
}

void attributes_of_message(struct attributes *ret, const struct nlmsghdr *message,
			   size_t header_size)
{
	memset(ret, 0, sizeof(*ret));
	mnl_attr_parse(message, header_size, note_attribute, ret);
}

void attributes_of_nest(struct attributes *ret, const struct nlattr *nest)
{
	memset(ret, 0, sizeof(*ret));
	if (nest)
		mnl_attr_parse_nested(nest, note_attribute, ret);
}

const void *attribute_data(const struct nlattr *attribute, size_t least_size)
{
	if (!attribute || mnl_attr_get_payload_len(attribute) < least_size)
		return NULL;
	return mnl_attr_get_payload(attribute);
}

uint32_t attribute_u32(const struct nlattr *attribute)
{
	return attribute_data(attribute, sizeof(uint32_t)) ? mnl_attr_get_u32(attribute) : 0;
}

const char *attribute_string(const struct nlattr *attribute)
{
	if (!attribute || mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING) < 0)
		return "";
	return mnl_attr_get_str(attribute);
}
