/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Sets no_new_privs, and limits this process and its children to the system calls that serving
 * containers takes.  Any other, such as execve(2), ptrace(2) or mount(2), fails with ENOSYS.
 */
int confine(void);
