package finding

// IgnoreAnnotation on a referring object, or on its Namespace, lists reasons separated by commas.
// Results with those reasons are marked Ignored and never fail a run.
const IgnoreAnnotation = "kubeplumb.io/ignore"

// ProbeAnnotation on a referring object, or on the Namespace of its Service, lowers the probe level to "none" or "connect".
const ProbeAnnotation = "kubeplumb.io/probe"

// ProbePathAnnotation on an Ingress or a route gives the path that plumb requests, in place of the rules' own.
const ProbePathAnnotation = "kubeplumb.io/probe-path"

// ControllerServiceAnnotation on an IngressClass or a Gateway names its controller's Service, as NAMESPACE/NAME.
const ControllerServiceAnnotation = "kubeplumb.io/controller-service"

// ClusterKind is the Kind of the Unverified result for a cluster that could not be checked, in a report of several.
const ClusterKind = "Cluster"

// ReleaseKind is the Kind of the Unverified result for a chart, a kustomization or files that could not be checked.
const ReleaseKind = "Release"

// Result is the outcome of following one reference.
type Result struct {
	// Context is the kubeconfig's name for the cluster, in a report of several.
	Context string `json:"context,omitempty"`
	// Release names the chart, kustomization or files that the result is from, by their path.
	Release string `json:"release,omitempty"`
	// AlsoIn names the other releases that have this fault from the same line, as overlays do from a shared base.
	AlsoIn []string `json:"alsoIn,omitempty"`
	// Kind, Namespace and Name identify the referring object.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// ID tells the result from the object's others. It is opaque, and stays the same when other rules are added, removed or moved.
	ID string `json:"id,omitempty"`
	// Field is where in that object the reference stands.
	Field string `json:"field"`
	// Subject is what people call the reference: a webhook's name, or an
	// Ingress's host and path.
	Subject string `json:"subject,omitempty"`
	// Target is nil where the field names neither a Service nor a URL.
	Target *Target `json:"target,omitempty"`
	// Address is the IP or host name at which an Ingress or a route is served, if its controller has published one.
	Address string `json:"address,omitempty"`

	Verdict Verdict `json:"verdict"`
	// Reason is empty for Healthy, and for Idle or Unverified when no fault is suspected.
	Reason   Reason   `json:"reason,omitempty"`
	Evidence Evidence `json:"evidence"`
	// Message names the cause. Results that share a cause share their message.
	Message string `json:"message,omitempty"`
	// Consequence says what the fault does to users of the cluster.
	Consequence string `json:"consequence,omitempty"`
	// Fix is a command or an edit. plumb never runs it.
	Fix string `json:"fix,omitempty"`
	// Commands are those in Fix, in its order.
	Commands []Command `json:"commands,omitempty"`

	// Path lists the hops after the referrer, down to the one that decided the
	// verdict. It is empty for Healthy.
	Path []string `json:"path,omitempty"`
	// FailingReplicas names the pods, or the addresses, that fail.
	FailingReplicas []string `json:"failingReplicas,omitempty"`
	// Trace holds every hop and replica, if the options ask for hops.
	Trace *Trace `json:"trace,omitempty"`
	// Ignored is set when an IgnoreAnnotation or the settings list Reason. IgnoredBy says which.
	Ignored   bool         `json:"ignored,omitempty"`
	IgnoredBy IgnoreSource `json:"ignoredBy,omitempty"`

	// File, Line and Column are the position of the reference in the manifests, counting from 1.
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	// ServiceLocation is the position of the Service's ports or selector in the manifests, where the mistake may be there.
	ServiceLocation *Location `json:"serviceLocation,omitempty"`
	// Change is set on faults when manifests are checked together with a cluster.
	Change Change `json:"change,omitempty"`
}

// Location is a position in a file, counting from 1.
type Location struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

// IgnoreSource is what made a result ignored.
type IgnoreSource string

// The sources: the referrer's annotation, its Namespace's annotation, and the settings file.
const (
	ByAnnotation IgnoreSource = "annotation"
	ByNamespace  IgnoreSource = "namespace"
	BySettings   IgnoreSource = "settings"
)

// Change says what manifests would do to a fault.
type Change string

const (
	// Introduced is a fault that the cluster does not have now.
	Introduced Change = "introduced"
	// Unchanged is a fault that the cluster has already. It never fails a run.
	Unchanged Change = "unchanged"
	// Fixed marks a reference that has a fault now, and would not have. Its verdict is the one that it would get.
	Fixed Change = "fixed"
)

// Target is the Service and port, or the URL, that a reference names.
type Target struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// Port is a number or a port's name.
	Port string `json:"port,omitempty"`
	URL  string `json:"url,omitempty"`
}

// Fails reports whether the result has the threshold verdict or a worse one, and is neither ignored nor unchanged.
func (r *Result) Fails(threshold Verdict) bool {
	return !r.Ignored && r.Change != Unchanged && r.Verdict.AtLeast(threshold)
}

// MarkUnverified replaces the verdict and the message of a result that rests on something unknown. It keeps the reason.
func (r *Result) MarkUnverified(message string) {
	r.Verdict, r.Message, r.Consequence, r.Fix, r.Change = Unverified, message, "", "", ""
	r.Commands = nil
}

// Referrer names the result's object, and the reference in it: "Ingress shop/web (shop.example.com/api)".
func (r *Result) Referrer() string {
	name := r.Kind + " " + r.Name
	if r.Namespace != "" {
		name = r.Kind + " " + r.Namespace + "/" + r.Name
	}
	if r.Subject != "" {
		name += " (" + r.Subject + ")"
	}
	if r.Context != "" && r.Kind != ClusterKind {
		name = "[" + r.Context + "] " + name
	}
	return name
}

// Stdin is the File of a result from standard input.
const Stdin = "stdin"
