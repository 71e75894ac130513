package report

import (
	"fmt"
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/text"
)

// releases names the releases that have a result. It is empty where the result's file says as much.
func releases(r *finding.Result) string {
	if r.Release == "" || r.Release == r.File || r.Kind == finding.ReleaseKind {
		return ""
	}
	return text.And(slices.Concat([]string{r.Release}, r.AlsoIn))
}

// inReleases is " [overlays/prod]", to follow the name of a referrer.
func inReleases(r *finding.Result) string {
	names := releases(r)
	return text.If(names != "", " ["+names+"]")
}

func serviceLocation(r *finding.Result) string {
	if r.ServiceLocation == nil {
		return ""
	}
	return fmt.Sprintf("%s:%d:%d", r.ServiceLocation.File, r.ServiceLocation.Line, r.ServiceLocation.Column)
}
