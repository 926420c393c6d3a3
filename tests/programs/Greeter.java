// SPDX-License-Identifier: LGPL-2.1-or-later
// java Greeter.java PORT: Java's sockets are dual-stack ones. Tells each client what it sees of it,
// by the classic API on PORT and by NIO on the port after it.

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.ServerSocketChannel;

public class Greeter {
	interface Source {
		Socket accept() throws IOException;
	}

	static void serve(Source source) {
		while (true) {
			try (Socket client = source.accept()) {
				client.setTrafficClass(0x10);
				client.setTcpNoDelay(true);
				client.getOutputStream().write(String.format("%s to %d, class %d%n",
					client.getInetAddress().getHostAddress(), client.getLocalPort(),
					client.getTrafficClass()).getBytes());
			} catch (IOException error) {
				error.printStackTrace();
				System.exit(1);
			}
		}
	}

	public static void main(String[] arguments) throws IOException {
		int port = Integer.parseInt(arguments[0]);
		ServerSocket classic = new ServerSocket(port);
		ServerSocketChannel channel = ServerSocketChannel.open().bind(new InetSocketAddress(port + 1));

		new Thread(() -> serve(classic::accept)).start();
		serve(() -> channel.accept().socket());
	}
}
