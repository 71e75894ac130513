package lab

import (
	"context"
	"net"
	"time"

	"k8s.io/client-go/tools/clientcmd"
)

const distantPort = "6444"

// Distant returns an administrator on the laptop whose every round trip to the API
// server, TCP's handshake included, takes so long. It works once, until ctx ends.
// A relay makes the delay, since few kernels let a user namespace load netem.
func (l *Lab) Distant(ctx context.Context, roundTrip time.Duration) (User, error) {
	address := net.JoinHostPort(apiServerIP, distantPort)
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return User{}, err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, roundTrip)
		}
	}()
	if err := nft(ctx, "insert rule ip lab input ip daddr "+apiServerIP+" tcp dport "+distantPort+" accept"); err != nil {
		return User{}, err
	}
	file, err := clientcmd.LoadFromFile(l.Kubeconfig)
	if err != nil {
		return User{}, err
	}
	user := User{Config: l.Config(), Kubeconfig: l.path("distant.kubeconfig")}
	file.Clusters["lab"].Server, user.Config.Host = "https://"+address, "https://"+address
	return user, clientcmd.WriteToFile(*file, user.Kubeconfig)
}

func relay(client net.Conn, roundTrip time.Duration) {
	time.Sleep(roundTrip)
	server, err := net.Dial("tcp", net.JoinHostPort(apiServerIP, apiServerPort))
	if err != nil {
		_ = client.Close()
		return
	}
	go copyLate(client, server, roundTrip/2)
	copyLate(server, client, roundTrip/2)
}

// copyLate delivers each chunk a delay after it came, and limits no bandwidth.
func copyLate(to, from net.Conn, delay time.Duration) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan chunk, 4096)
	go func() {
		defer close(inFlight)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			inFlight <- chunk{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
		}
	}()
	for c := range inFlight {
		time.Sleep(time.Until(c.due))
		_, _ = to.Write(c.data) // a failed write ends the other direction's read, which closes from
	}
	_ = to.Close()
}
