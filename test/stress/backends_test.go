//go:build stress

package stress

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

// flooded is where a flood stops and hangs. The API server holds all that it is sent.
const flooded = 70 << 20

// conduct is what a server does with a connection, which then stays open.
type conduct func(net.Conn)

func flood(start, more string, pause time.Duration) conduct {
	return func(conn net.Conn) {
		_, err := io.WriteString(conn, start)
		for sent := 0; err == nil && more != "" && sent < flooded; sent += len(more) {
			time.Sleep(pause)
			_, err = io.WriteString(conn, more)
		}
	}
}

// answering makes a conduct the answer to a request over TLS.
func answering(replica *lab.Replica, answer conduct) conduct {
	return func(conn net.Conn) {
		secured := tls.Server(conn, replica.TLS)
		switch request, err := http.ReadRequest(bufio.NewReader(secured)); {
		case err != nil:
		case strings.HasPrefix(request.URL.Path, "/openapi/"):
			// While this download hangs, the aggregator takes up no other APIService.
			_, _ = io.WriteString(secured, "HTTP/1.1 404 Not Found\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
		default:
			answer(secured)
		}
	}
}

// serveRaw takes the place of a replica's server.
func serveRaw(t *testing.T, replica *lab.Replica, serve conduct) {
	replica.Stopped = true
	listener, err := net.Listen("tcp", net.JoinHostPort(replica.IP, strconv.Itoa(int(replica.Port))))
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
				_, _ = io.Copy(io.Discard, conn)
			}()
		}
	}()
}

const okJSON = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/json\r\n"

func zipped(data []byte) []byte {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(data)
	_ = packer.Close()
	return packed.Bytes()
}

// lengthen adds certificates of 10 KB to a replica's chain.
func lengthen(replica *lab.Replica, certificates int) {
	chain := *replica.Certificate()
	padding := lab.NewCA("padding").Issue(func(c *x509.Certificate) { c.Subject.CommonName = strings.Repeat("x", 10_000) })
	chain.Certificate = append(chain.Certificate, slices.Repeat(padding.Certificate[:1], certificates)...)
	replica.SetCertificate(&chain)
}

func TestBackendsThatSendGarbageOrNeverStop(t *testing.T) {
	block := strings.Repeat("x", 32<<10)
	bomb := string(zipped([]byte(`{"kind":"` + strings.Repeat("x", flooded))))
	answers := map[string]struct {
		conduct
		reason finding.Reason
	}{
		"garbage":          {flood("\x00\xff timeout, connection refused\r\n\r\n", "", 0), finding.BadResponse},
		"garbage-body":     {flood(okJSON+"Content-Length: 4\r\n\r\n\x00\xff\x1b{", "", 0), finding.BadResponse},
		"endless-headers":  {flood(okJSON, "X-More: "+block+"\r\n", 0), finding.BadResponse},
		"dripping-headers": {flood(okJSON, "X-More: x\r\n", 50*time.Millisecond), finding.ResponseTimeout},
		"endless-body":     {flood(okJSON+"\r\n{\"kind\":\"", block, 0), finding.ResponseTimeout},
		"dripping-body":    {flood(okJSON+"\r\n{", " ", 50*time.Millisecond), finding.ResponseTimeout},
		"bomb":             {flood(okJSON+"Content-Encoding: gzip\r\n\r\n"+bomb, "", 0), finding.ResponseTimeout},
	}
	want, apps := faults{}, map[string]*lab.App{}
	for _, kind := range []lab.Kind{lab.Validating, lab.APIService} {
		plan := func(name string, reason finding.Reason) *lab.Replica {
			app := newApp(name+"-"+strings.ToLower(string(kind[:3])), kind)
			app.Webhooks[0].TimeoutSeconds = new(int32(5))
			if apps[app.Name] = app; reason != "" {
				want[map[lab.Kind]string{lab.Validating: app.Domain(), lab.APIService: app.APIService.Name}[kind]] = reason
			}
			return app.Replicas[0]
		}
		for name, answer := range answers {
			if kind == lab.APIService && name != "dripping-headers" {
				answer.reason = finding.DiscoveryFailed
			}
			replica := plan(name, answer.reason)
			serveRaw(t, replica, answering(replica, answer.conduct))
		}
		serveRaw(t, plan("noise", finding.NotTLS), flood("", block, 0))
		// This starts a handshake record of 16 KB.
		serveRaw(t, plan("endless-handshake", finding.ResponseTimeout), flood("\x16\x03\x03\x40\x00", "\x00", 50*time.Millisecond))
		lengthen(plan("long-chain", ""), 20)
		lengthen(plan("overlong-chain", finding.TLSHandshakeFailed), 40)
	}
	install(t, slices.Collect(maps.Values(apps))...)
	for _, name := range []string{"long-chain-val", "long-chain-api"} {
		must(t, lab.Eventually(t.Context(), func(ctx context.Context) error {
			if err := apps[name].Call(ctx); !errors.Is(err, lab.ErrStaleDiscovery) {
				return err
			}
			return nil
		}))
	}

	want.expect(t, plumb(t, cluster.Kubeconfig, "check", "-A").report(1))
	args := []string{"wait", "--timeout=7s"}
	for _, app := range apps {
		args = append(args, argumentFor(app))
	}
	for _, result := range plumb(t, cluster.Kubeconfig, args...).report(1).Results {
		if want[nameOf(result)] != "" && result.Verdict == finding.Healthy {
			t.Errorf("wait takes %s for Healthy", result.Name)
		}
	}
}

// A metrics adapter lists each metric as a resource.
func TestADiscoveryDocumentOfManyMegabytes(t *testing.T) {
	app := newApp("long-discovery", lab.APIService)
	serve := app.Handler()
	app.Replicas[0].Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		short := httptest.NewRecorder()
		serve.ServeHTTP(short, r)
		maps.Copy(w.Header(), short.Header())
		w.WriteHeader(short.Code)
		_, _ = io.WriteString(w, strings.Replace(short.Body.String(), "{", `{"more":"`+strings.Repeat("x", 6<<20)+`",`, 1))
	})
	install(t, app)
	must(t, lab.Eventually(t.Context(), app.Call))
	faults{}.expect(t, plumb(t, cluster.Kubeconfig, "check", argumentFor(app)).report(0))
}

func TestManyFloodsAtOnce(t *testing.T) {
	app := newApp("floods", lab.Validating)
	// plumb makes no dry run of a delete, so the API server is spared.
	app.Webhooks[0].Rules[0].Operations = []registrationv1.OperationType{registrationv1.Delete}
	app.Webhooks[0].TimeoutSeconds = new(int32(5))
	many, want := manyOn(app, 500), faults{}
	for _, hook := range many.Webhooks {
		want[hook.Name] = finding.ResponseTimeout
	}
	app.Extra = append(app.Extra, many)
	// Each reply hangs just short of where plumb would stop reading.
	serveRaw(t, app.Replicas[0], answering(app.Replicas[0], flood(okJSON+"\r\n{\"kind\":\""+strings.Repeat("x", 1000<<10), "", 0)))
	install(t, app)
	want.expect(t, plumb(t, cluster.Kubeconfig, "check", "validatingwebhookconfiguration/"+many.Name).report(1))
}
