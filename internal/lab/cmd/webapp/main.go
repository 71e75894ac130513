// Command webapp is the app behind an ingress controller on the lab's real node. Its flags choose how it answers.
//
// Port 8081 is for the kubelet and for tests, and works whatever the flags:
//
//	GET /ready      the readiness probe
//	GET /requests   the requests that the app has got, as JSON
//	PUT /flags      replaces the flags with the JSON list in the body, and closes open connections
package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	ended, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	app := &app{}
	if err := app.start(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
	go func() { log.Fatal(http.ListenAndServe(":8081", controlHandler(app))) }()
	<-ended.Done()
	app.drain()
}

func controlHandler(app *app) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /ready", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /requests", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(app.received()) // the client notices a failure
	})
	mux.HandleFunc("PUT /flags", func(w http.ResponseWriter, r *http.Request) {
		var flags []string
		err := json.NewDecoder(r.Body).Decode(&flags)
		if err == nil {
			err = app.start(flags)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	})
	return mux
}
