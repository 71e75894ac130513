package probe

import (
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

var conversionError = regexp.MustCompile(`(?s)conversion webhook for \S+, Kind=\w+ (failed: )?(.*)`)

// throughConversion reads one object in each served version. Whichever it is stored in, the others need the webhook.
func (r *Round) throughConversion(ref *refs.Reference) *EndToEnd {
	conversion := ref.Call.Conversion
	// read is Worked for any success, and leaves the reply in last.
	var last *kube.Reply
	read := func(request kube.Request, verb string) (attempt Attempt) {
		if last, attempt = r.do(ref, request); last == nil {
			return attempt
		}
		if last.OK() {
			return Attempt{Symptom: Worked}
		}
		status, _ := last.Status()
		return conversionFailure(status, verb+" "+conversion.String())
	}

	versions := conversion.Served
	empty := false
	result := r.tally(func(int) Attempt {
		collection := conversion.WithVersion(versions[0])
		attempt := read(sample.ListOne(collection, ""), "list")
		if attempt.Symptom == Denied && conversion.Namespaced {
			attempt = read(sample.ListOne(collection, r.Home), "list")
		}
		if attempt.Symptom != Worked {
			return attempt
		}
		object, found := sample.First(last)
		if empty = !found; empty {
			return Attempt{Inconclusive, "there is no object to read"}
		}
		// A list may come from a cache of converted objects; a read by name never does.
		for _, version := range versions {
			path := resource.Path(conversion.WithVersion(version), object.Namespace) + "/" + object.Name
			if attempt := read(kube.Request{Path: path, Accept: sample.AcceptMetadata}, "get"); attempt.Symptom != Worked {
				return attempt
			}
		}
		if len(versions) < 2 {
			return Attempt{Inconclusive, "only one version is served, so a read may need no conversion"}
		}
		return Attempt{Symptom: Worked}
	})
	if !empty {
		return result
	}

	// Converting a made-up object tests the route, but neither answer says how real ones fare.
	reached, converted := false, false
	result = r.tally(func(int) Attempt {
		request, ok := r.samples.DryRunConversion(r.ctx, conversion)
		if !ok {
			return result.Failure
		}
		attempt := read(request, "create")
		converted = attempt.Symptom == Worked
		if reached = converted || attempt.Symptom == Errored || attempt.Symptom == Dropped; reached || attempt.Symptom < Blind {
			return result.Failure
		}
		return attempt
	})
	result.Reached, result.Converted = reached, converted
	return result
}

func conversionFailure(status metav1.Status, permission string) Attempt {
	parts := conversionError.FindStringSubmatch(status.Message)
	switch {
	case deniedByRBAC(status):
		return Attempt{Denied, permission}
	case parts == nil:
		return otherFailure("", status)
	case parts[1] == "":
		return malformed("%s", parts[2])
	}
	return Classify(parts[2])
}
