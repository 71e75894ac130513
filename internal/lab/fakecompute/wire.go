package fakecompute

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// linkBase is where the API's links point, which is not where it is served. Nothing follows them.
const linkBase = "https://www.googleapis.com/compute/v1/"

func link(resource string) string {
	if resource == "" || strings.HasPrefix(resource, "https://") {
		return resource
	}
	return linkBase + resource
}

func zoneLink(zone string) string { return link("projects/" + Project + "/zones/" + zone) }

func groupLink(ref plan.Ref) string { return zoneLink(ref.Zone) + "/networkEndpointGroups/" + ref.Name }

// request is a Call with its HTTP request, body and injected fault.
type request struct {
	Call
	http  *http.Request
	fault Fault
	// body has the fields of every method's.
	body struct {
		Name, Description, Network, Subnetwork, NetworkEndpointType, HealthStatus string
		NetworkEndpoints                                                          []compute.NetworkEndpoint
	}
}

func parse(r *http.Request, method string, body []byte) *request {
	req := &request{http: r}
	_ = json.Unmarshal(body, &req.body) // It is empty, or has passed the discovery document.
	req.Call = Call{
		At: time.Now(), Method: method, RequestID: r.URL.Query().Get("requestId"), Health: req.body.HealthStatus == "SHOW",
		Ref: plan.Ref{Zone: r.PathValue("zone"), Name: cmp.Or(r.PathValue("networkEndpointGroup"), req.body.Name)},
	}
	for _, e := range req.body.NetworkEndpoints {
		req.Endpoints = append(req.Endpoints, plan.Endpoint{Instance: path.Base(e.Instance), IP: e.IpAddress, Port: int32(e.Port)})
	}
	return req
}

// failure is an API error. A call reports its reason, and an operation its code.
type failure struct {
	status       int
	reason, code string
	message      string
}

func notFound(what string) *failure {
	return &failure{http.StatusNotFound, "notFound", "RESOURCE_NOT_FOUND", fmt.Sprintf("The resource '%s' was not found", what)}
}

func invalid(field, format string, args ...any) *failure {
	message := fmt.Sprintf("Invalid value for field 'resource.%s': ", field) + fmt.Sprintf(format, args...)
	return &failure{http.StatusBadRequest, "invalid", "INVALID_FIELD_VALUE", message}
}

func (f *failure) reply() reply { return errorReply(f.status, f.reason, "%s", f.message) }
