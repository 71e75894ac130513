package finding

// ImpactReport lists the references that a removal affects, each with the verdict that it would get.
type ImpactReport struct {
	// Removal is what would be removed: "Deployment shop/api".
	Removal string `json:"removal"`
	// Order lists the steps that remove it and leave nothing broken, each in the form of a [Result]'s Fix.
	Order []string `json:"order,omitempty"`
	// Partial is set when plumb could not read everything that the removal may affect.
	Partial bool `json:"partial,omitempty"`
	*Report
}

// Breaks reports whether the removal would make a reference fail.
func (r *ImpactReport) Breaks() bool { return r.Fails(Degraded) }
