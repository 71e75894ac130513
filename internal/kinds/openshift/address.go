package openshift

// address returns the host name of the first router that has one and has admitted the Route.
func (r *route) address() string {
	for _, router := range r.routers {
		if router.RouterCanonicalHostname != "" && r.admittedBy(router) {
			return router.RouterCanonicalHostname
		}
	}
	return ""
}
