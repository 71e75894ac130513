package kindtest

import (
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/probe"
)

// fromApp is a reply of an app, and fromController one that a controller wrote itself.
func fromApp(code int) probe.Answer { return probe.Answer{Attempt: worked, Code: code, Content: "app"} }
func fromController(code int) probe.Answer {
	return probe.Answer{Attempt: worked, Code: code, Content: "controller"}
}

func noAnswer(symptom probe.Symptom) probe.Answer { return probe.Answer{Attempt: attempt(symptom)} }

// appProbes are the words for the replicas of a [Backend] behind an Ingress or a route. Any other word answers 200.
var appProbes = map[string]probe.AppReplica{
	"denied":         {Forwarded: noAnswer(probe.Denied), Proxied: noAnswer(probe.Denied)},
	"refuses":        {Forwarded: noAnswer(probe.Refused), Proxied: noAnswer(probe.Refused)},
	"pod-ip-only":    {Forwarded: noAnswer(probe.Refused), Proxied: fromApp(http.StatusOK)},
	"refuses-inside": {Forwarded: noAnswer(probe.Refused), Proxied: noAnswer(probe.Inconclusive)},
	"localhost-only": {Forwarded: fromApp(http.StatusOK), Proxied: noAnswer(probe.Refused)},
	"hangs":          {Forwarded: noAnswer(probe.TimedOut)},
	"not-found":      {Forwarded: fromApp(http.StatusNotFound)},
	"bare-not-found": {Forwarded: fromController(http.StatusNotFound)},
	"errors":         {Forwarded: fromApp(http.StatusInternalServerError)},
	"busy":           {Forwarded: fromApp(http.StatusServiceUnavailable)},
	"tls":            {Forwarded: fromApp(http.StatusOK), SpeaksTLS: true},
}

var unknownHost = fromController(http.StatusNotFound)

// passages are the words for what one replica of a controller does with a request.
var passages = map[string]probe.Passage{
	"ok":             {Answer: fromApp(http.StatusOK), Control: unknownHost},
	"app-404":        {Answer: fromApp(http.StatusNotFound), Control: unknownHost},
	"app-500":        {Answer: fromApp(http.StatusInternalServerError), Control: unknownHost},
	"app-503":        {Answer: fromApp(http.StatusServiceUnavailable), Control: unknownHost},
	"unknown-host":   {Answer: unknownHost, Control: unknownHost},
	"login":          {Answer: fromController(http.StatusUnauthorized), Control: unknownHost},
	"allowlist":      {Answer: fromController(http.StatusForbidden), Control: fromController(http.StatusForbidden)},
	"400":            {Answer: fromController(http.StatusBadRequest), Control: unknownHost},
	"500":            {Answer: fromController(http.StatusInternalServerError), Control: unknownHost},
	"502":            {Answer: fromController(http.StatusBadGateway), Control: unknownHost},
	"502-once":       {Answer: fromApp(http.StatusOK), Control: unknownHost, FirstFailure: new(fromController(http.StatusBadGateway))},
	"time-out":       {Answer: noAnswer(probe.TimedOut), Control: unknownHost},
	"proxy-protocol": {Answer: noAnswer(probe.Dropped), Control: noAnswer(probe.Dropped)},
	"refuses":        {Control: noAnswer(probe.Refused)},
	"denied":         {Control: noAnswer(probe.Denied)},

	// These are of a controller that shakes hands only for the names that it knows.
	"strict-ok":             {Answer: fromApp(http.StatusOK), Control: noAnswer(probe.HandshakeFailed), FirstControlFailed: true},
	"strict-404":            {Answer: fromApp(http.StatusNotFound), Control: unknownHost, FirstControlFailed: true},
	"strict-not-asked":      {Control: noAnswer(probe.HandshakeFailed)},
	"strict-no-certificate": {Answer: noAnswer(probe.Dropped), Control: noAnswer(probe.Dropped), NoCertificate: true, ForVisitors: true},
	"hangs":                 {Answer: noAnswer(probe.TimedOut), Control: noAnswer(probe.TimedOut)},
}

// Visit implements [trace.Probes].
func (f *fixture) Visit(visit probe.Visit) *probe.Visited {
	b := f.backends[visit.Service]
	if b == nil {
		return &probe.Visited{}
	}
	visited := &probe.Visited{Protocol: visit.Request.Protocol}
	for i, replica := range visit.Controller {
		passage := passages["ok"]
		if len(b.Through) > 0 {
			passage = passages[b.Through[i%len(b.Through)]]
		}
		if b.Serves != "" {
			passage.Answer.Certificate, passage.ForVisitors = issue(b.Serves, visit.Request.Host).Leaf, visit.TLS
		}
		passage.Pod = replica.Pod
		visited.Passages = append(visited.Passages, passage)
	}
	for _, at := range visit.Replicas {
		visited.Replicas = append(visited.Replicas, f.appReplica(visit.Service, at.Pod, visit.Request.Protocol))
	}
	return visited
}

func (f *fixture) appReplica(service types.NamespacedName, pod string, protocol probe.Protocol) probe.AppReplica {
	b := f.backends[service]
	seen := probe.AppReplica{Forwarded: fromApp(http.StatusOK)}
	for i, word := range b.Replicas {
		if canned, known := appProbes[word]; known && b.podName(i) == pod {
			seen = canned
		}
	}
	connects := slices.Contains([]probe.Symptom{probe.Worked, probe.TimedOut}, seen.Forwarded.Symptom)
	if protocol == probe.TCP && connects {
		return probe.AppReplica{Forwarded: probe.Answer{Attempt: worked}}
	}
	return seen
}
