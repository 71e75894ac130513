package main

import (
	"bufio"
	"io"
	"net"
)

// proxyListener hangs up on a client that does not begin with version 1 of the PROXY protocol.
type proxyListener struct{ net.Listener }

func (l proxyListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &proxyConn{Conn: conn, reader: bufio.NewReader(conn)}, nil
}

type proxyConn struct {
	net.Conn
	reader    *bufio.Reader
	gotHeader bool
}

func (c *proxyConn) Read(p []byte) (int, error) {
	if !c.gotHeader {
		const signature = "PROXY "
		if start, _ := c.reader.Peek(len(signature)); string(start) != signature {
			_ = c.Close() // the client learns of it
			return 0, io.EOF
		}
		if _, err := c.reader.ReadString('\n'); err != nil {
			return 0, err
		}
		c.gotHeader = true
	}
	return c.reader.Read(p)
}
