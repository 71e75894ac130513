package probe

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/verbose"
)

// observationKey identifies an observation, and says for the log what is observed.
type observationKey interface {
	comparable
	describe() string
}

// observation says for the log what was seen.
type observation interface{ summary() string }

// logged makes an observation, and logs it with its result and time.
func logged[K observationKey, V observation](r *Round, key K, look func() *V) *V {
	start := time.Now()
	seen := look()
	logger := verbose.From(r.ctx)
	if !logger.Enabled() {
		return seen
	}
	result := "cancelled"
	if seen != nil && r.ctx.Err() == nil {
		result = (*seen).summary()
	}
	logger.Info("Probe", "of", text.Printable(key.describe()),
		"result", text.Printable(result), "milliseconds", time.Since(start).Milliseconds())
	return seen
}

func hostPort(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

// withoutQuery drops the query of a URL that the user gave, which may hold a token.
func withoutQuery(path string) string {
	path, _, _ = strings.Cut(path, "?")
	return path
}

func (k replicaKey) describe() string {
	if k.Pod == "" {
		return "host " + hostPort(k.Host, k.Port) + k.path
	}
	return "pod " + k.Namespace + "/" + hostPort(k.Pod, k.Port) + k.path
}

func (k serviceKey) describe() string { return "cluster IP " + hostPort(k.Host, k.Port) }

func (k endToEndKey) describe() string {
	return strings.TrimSpace("real call to " + k.ref.From.Kind.Kind + " " + k.ref.From.Name + " " + k.ref.Subject)
}

func (k ingressKey) describe() string {
	return "GET " + k.Host + withoutQuery(k.Path) + " through " + hostPort(k.Address, k.Port)
}

func (k visitKey) describe() string {
	return fmt.Sprintf("%s%s at Service %s", k.Host, withoutQuery(k.Path), k.service)
}

func (a Answer) summary() string {
	if a.Code != 0 {
		return "status " + strconv.Itoa(a.Code)
	}
	return a.Attempt.summary()
}

func (v Visited) summary() string {
	var parts []string
	for _, passage := range v.Passages {
		parts = append(parts, "through "+passage.Pod+": "+passage.Answer.summary())
	}
	for i, replica := range v.Replicas {
		parts = append(parts, fmt.Sprintf("replica %d: forwarded: %s, proxied: %s", i, replica.Forwarded.summary(), replica.Proxied.summary()))
	}
	return cmp.Or(strings.Join(parts, "; "), "not tried")
}

func (a Attempt) summary() string {
	name := cmp.Or(symptomNames[a.Symptom], "failed")
	if a.Text == "" {
		return name
	}
	return name + " (" + text.Clip(a.Why()) + ")"
}

// symptomNames has the symptoms that are not simply failures. The text of a failure says what it was.
var symptomNames = map[Symptom]string{
	NotTried: "not tried", Denied: "denied", Inconclusive: "inconclusive", ClientError: "inconclusive",
	Refused: "refused", TimedOut: "timed out", Worked: "worked",
}

func (r Replica) summary() string {
	if r.Gone {
		return "no such pod"
	}
	return fmt.Sprintf("proxied: %s; handshake: %s; tunnelled: %s", r.Proxied.summary(), r.Handshake.summary(), r.Tunnelled.summary())
}

func (e EndToEnd) summary() string {
	counts := fmt.Sprintf("%d passed, %d failed", e.Passes, e.Failures)
	if e.Failure.Symptom == NotTried {
		return counts
	}
	return counts + "; " + e.Failure.summary()
}
