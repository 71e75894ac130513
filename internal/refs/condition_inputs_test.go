package refs

import "testing"

func TestInputsOfACondition(t *testing.T) {
	for expression, want := range map[string]conditionInputs{
		`request.resource.resource != "object.userInfo" // authorizer`: {},
		`null != oldObject && object.?kind.orValue("") == "Pod"`:       {},
		`(object).metadata . namespace == request["namespace"]`:        {},
		`request.options.object == 1`:                                  {},
		`object["metadata"]["labels"].exists(key, key == "a")`:         {object: KnownLabels},
		`object.?metadata.?labels[?"userInfo"].hasValue()`:             {object: KnownLabels},
		`object.metadata.namespaces == []`:                             {object: KnownWhole},
		`object.metadata[request.operation] == ""`:                     {object: KnownWhole},
		`{"a": .object}.a.kind == "Pod"`:                               {object: KnownWhole},
		`object == oldObject`:                                          {object: KnownWhole},
		`"a" in request["userInfo"].groups`:                            {user: true},
		`request . name == "a"`:                                        {unknowable: true},
		`dyn(request).userInfo.username == "a"`:                        {unknowable: true},
		`authorizer.requestResource.check("get").allowed()`:            {unknowable: true},
		`object.`: {unknowable: true},
	} {
		if got := inputsOf(expression); got != want {
			t.Errorf("%s: got %+v, want %+v", expression, got, want)
		}
	}
}
