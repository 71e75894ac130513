// Command download is the floor under any checker: it fetches lists side by side
// as protobuf, or custom resources as JSON, and discards them, neither decoded nor
// decompressed. It prints how many bytes came.
//
//	TOKEN=... CA=... download gzip|identity URL...
package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
)

const protobuf = "application/vnd.kubernetes.protobuf"

func main() {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(os.Getenv("CA")))
	// A few lists get an HTTP/1.1 connection each, so that no stream waits for another's window. Many share one.
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	if len(os.Args) > 10 {
		transport.ForceAttemptHTTP2, transport.MaxConnsPerHost = true, 1
	}
	turns := make(chan struct{}, 64)
	var total atomic.Int64
	var group sync.WaitGroup
	for _, url := range os.Args[2:] {
		turns <- struct{}{}
		group.Go(func() {
			defer func() { <-turns }()
			size, err := discard(transport, url, os.Args[1])
			if err != nil {
				log.Fatalf("%s: %v", url, err)
			}
			total.Add(size)
		})
	}
	group.Wait()
	fmt.Println(total.Load())
}

func discard(transport http.RoundTripper, url, encoding string) (int64, error) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + os.Getenv("TOKEN")}, "Accept": {protobuf + ", application/json"}, "Accept-Encoding": {encoding}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, errors.New(response.Status)
	}
	return io.Copy(io.Discard, response.Body)
}
