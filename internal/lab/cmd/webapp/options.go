package main

import (
	"flag"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
)

// options are the app's flags.
type options struct {
	port                   int
	bind                   string
	closed, tls, h2c, grpc bool
	proxyProtocol          bool
	drain                  time.Duration

	status               int
	body, redirect, only string
	login, hang          bool
}

func parseOptions(args []string) (options, error) {
	var o options
	flags := flag.NewFlagSet("webapp", flag.ContinueOnError)
	flags.IntVar(&o.port, "port", 8080, "the port to listen on")
	flags.StringVar(&o.bind, "bind", "", "listen only on `localhost or pod-ip`")
	flags.BoolVar(&o.closed, "closed", false, "do not listen")
	flags.BoolVar(&o.tls, "tls", false, "speak TLS, with the certificate in /tls")
	flags.BoolVar(&o.h2c, "h2c", false, "speak only HTTP/2, which without -tls is h2c")
	flags.BoolVar(&o.grpc, "grpc", false, "be a gRPC server with the health service")
	flags.BoolVar(&o.proxyProtocol, "proxy-protocol", false, "hang up on a client that sends no PROXY header")
	flags.DurationVar(&o.drain, "drain", 0, "go on serving for this long after SIGTERM")
	flags.IntVar(&o.status, "status", http.StatusOK, "the status of each answer")
	flags.StringVar(&o.body, "body", os.Getenv("POD_NAMESPACE"), "the body of each answer")
	flags.StringVar(&o.redirect, "redirect", "", "redirect each request to this `URL`")
	flags.StringVar(&o.only, "only", "", "answer 404 outside this path `prefix`")
	flags.BoolVar(&o.login, "login", false, "answer 401 to a request without credentials")
	flags.BoolVar(&o.hang, "hang", false, "read each request and never answer")
	err := flags.Parse(args)
	return o, err
}

func (o options) handler() http.Handler {
	if o.grpc {
		server := grpc.NewServer()
		grpc_health_v1.RegisterHealthServer(server, health.NewServer())
		return server
	}
	return http.HandlerFunc(o.answer)
}

func (o options) answer(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Pod", os.Getenv("HOSTNAME"))
	switch {
	case o.hang:
		<-r.Context().Done()
	case !strings.HasPrefix(r.URL.Path, o.only):
		http.NotFound(w, r)
	case o.redirect != "":
		http.Redirect(w, r, o.redirect, http.StatusFound)
	case o.login && r.Header.Get("Authorization") == "":
		w.Header().Set("WWW-Authenticate", `Basic realm="webapp"`)
		w.WriteHeader(http.StatusUnauthorized)
	default:
		w.WriteHeader(o.status)
		_, _ = io.WriteString(w, o.body) // the client may have gone
	}
}
