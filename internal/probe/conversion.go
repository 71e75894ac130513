package probe

import (
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// conversionError matches the API server's message for a failed conversion. The first group is empty for a malformed reply.
var conversionError = regexp.MustCompile(`(?s)conversion webhook for \S+, Kind=\w+ (failed: )?(.*)`)

// noObject is the outcome of reading a kind that has no objects.
var noObject = Attempt{Symptom: Inconclusive, Text: "there is no object to read"}

// throughConversion has the API server call a conversion webhook: for a stored object or, if there is none, for a made-up one.
func (r *Round) throughConversion(ref *refs.Reference, webhooks Webhooks) *EndToEnd {
	result := r.countCalls(func(int) Attempt { return r.readInEachVersion(ref) })
	if result.Failure != noObject {
		return result
	}
	trial := r.samples.ConversionTrial(r.ctx, ref.Call.Conversion)
	if trial == nil {
		return result
	}
	if limited := webhooks.limitedFor(trial.Request); limited != nil {
		return &EndToEnd{Failure: skippedFor(limited)}
	}
	return r.convertMadeUpObject(ref, trial)
}

// readInEachVersion reads one object in each served version. Whichever it is stored in, the others need the webhook.
func (r *Round) readInEachVersion(ref *refs.Reference) Attempt {
	conversion := ref.Call.Conversion
	collection := conversion.WithVersion(conversion.Served[0])
	list, attempt := r.sendConverting(ref, sample.ListOne(collection, ""), "list")
	if attempt.Symptom == Denied && conversion.Namespaced {
		list, attempt = r.sendConverting(ref, sample.ListOne(collection, r.Home), "list")
	}
	if attempt.Symptom != Worked {
		return attempt
	}
	object, found := sample.First(list)
	if !found {
		return noObject
	}
	// A list may come from a cache of converted objects; a read by name never does.
	for _, version := range conversion.Served {
		path := resource.Path(conversion.WithVersion(version), object.Namespace) + "/" + object.Name
		_, attempt := r.sendConverting(ref, kube.Request{Path: path, Accept: sample.AcceptMetadata}, "get")
		if attempt.Symptom != Worked {
			return attempt
		}
	}
	if len(conversion.Served) < 2 {
		return Attempt{Symptom: Inconclusive, Text: "only one version is served, so a read may need no conversion"}
	}
	return Attempt{Symptom: Worked}
}

// convertMadeUpObject tests the route to the webhook. Neither a success nor an error reply says how real objects fare.
func (r *Round) convertMadeUpObject(ref *refs.Reference, trial *sample.Trial) *EndToEnd {
	reached, converted := false, false
	result := r.countCalls(func(int) Attempt {
		reply, attempt := r.sendConverting(ref, trial.HTTP, "create")
		converted = attempt.Symptom == Worked
		reached = converted || attempt.Symptom == Errored || attempt.Symptom == Dropped
		if reached || attempt.Symptom < ClientError {
			return noObject
		}
		if reply != nil {
			// An admission webhook comes before the conversion.
			if status, _ := reply.Status(); failedOnMadeUpObject(trial.Origin, status) {
				return noObject
			}
		}
		return attempt
	})
	result.Reached, result.Converted = reached, converted
	return result
}

// sendConverting sends a request that may need a conversion. Any success is Worked. The reply is nil if there was none.
func (r *Round) sendConverting(ref *refs.Reference, request kube.Request, verb string) (*kube.Reply, Attempt) {
	reply, attempt := r.do(ref, request)
	if reply == nil {
		return nil, attempt
	}
	if reply.OK() {
		return reply, Attempt{Symptom: Worked}
	}
	status, _ := reply.Status()
	return reply, conversionFailure(status, verb+" "+ref.Call.Conversion.String())
}

// conversionFailure reads the error for a request that may have needed a conversion.
func conversionFailure(status metav1.Status, permission string) Attempt {
	parts := conversionError.FindStringSubmatch(status.Message)
	switch {
	case deniedByRBAC(status):
		return Attempt{Symptom: Denied, Text: permission}
	case parts == nil:
		return otherFailure("", status)
	case parts[1] == "":
		return malformed("%s", parts[2])
	}
	return Classify(parts[2])
}
