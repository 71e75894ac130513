// Package finding defines what plumb reports: a [Report] of [Result]s, each with
// a [Verdict], the [Evidence] for it and, unless it is Healthy, a [Reason].
//
// The JSON form of these types is plumb's output format. The [Catalogue]
// describes every reason.
package finding
