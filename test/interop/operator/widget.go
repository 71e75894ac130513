package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/conversion"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const group = "widgets.example.com"

// widgetV1 is the stored version. It has its size in one string.
type widgetV1 struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Size  string `json:"size"`
		Color string `json:"color,omitempty"`
	} `json:"spec"`
}

type widgetV2 struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Width  int    `json:"width"`
		Height int    `json:"height"`
		Color  string `json:"color,omitempty"`
	} `json:"spec"`
}

func (w *widgetV1) DeepCopyObject() runtime.Object {
	return &widgetV1{w.TypeMeta, *w.DeepCopy(), w.Spec}
}

func (w *widgetV2) DeepCopyObject() runtime.Object {
	return &widgetV2{w.TypeMeta, *w.DeepCopy(), w.Spec}
}

func (*widgetV1) Hub() {}

func (w *widgetV2) ConvertTo(hub conversion.Hub) error {
	to := hub.(*widgetV1)
	to.ObjectMeta, to.Spec.Color, to.Spec.Size = w.ObjectMeta, w.Spec.Color, fmt.Sprintf("%dx%d", w.Spec.Width, w.Spec.Height)
	return nil
}

// ConvertFrom fails on a size that does not parse, as the conversion in Kubebuilder's tutorial does on a schedule.
func (w *widgetV2) ConvertFrom(hub conversion.Hub) error {
	from := hub.(*widgetV1)
	w.ObjectMeta, w.Spec.Color = from.ObjectMeta, from.Spec.Color
	if _, err := fmt.Sscanf(from.Spec.Size, "%dx%d", &w.Spec.Width, &w.Spec.Height); err != nil {
		return fmt.Errorf("the size %q is not WIDTHxHEIGHT", from.Spec.Size)
	}
	return nil
}

// policy makes widgets grey unless told otherwise, and allows no plaid ones.
type policy struct{}

func (policy) Default(_ context.Context, w *widgetV1) error {
	w.Spec.Color = cmp.Or(w.Spec.Color, "grey")
	return nil
}

func (policy) ValidateCreate(_ context.Context, w *widgetV1) (admission.Warnings, error) {
	if w.Spec.Color == "plaid" {
		return nil, errors.New("plaid is not a color")
	}
	return nil, nil
}

func (p policy) ValidateUpdate(ctx context.Context, _, w *widgetV1) (admission.Warnings, error) {
	return p.ValidateCreate(ctx, w)
}

func (policy) ValidateDelete(context.Context, *widgetV1) (admission.Warnings, error) { return nil, nil }
