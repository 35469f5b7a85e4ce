package vecgen

import (
	"regexp"
	"strings"
)

// instructionSet holds what differs between AVX2 and AVX-512. A program names its instructions as AVX2 does,
// and a mask is a vector in both, so both give the same bits.
type instructionSet struct {
	name string
	// bytes is a vector's size. whole and half begin the name of a register and of its lower half.
	bytes, registers int
	whole, half      string
}

var (
	avx2   = instructionSet{"avx2", 32, 16, "Y", "X"}
	avx512 = instructionSet{"avx512", 64, 32, "Z", "Y"}
)

// renamed lists the instructions that AVX-512 has under another name.
var renamed = strings.NewReplacer(
	"VPAND ", "VPANDD ", "VPANDN ", "VPANDND ", "VPOR ", "VPORD ", "VPXOR ", "VPXORD ", "VROUND", "VRNDSCALE",
	"VEXTRACTF128", "VEXTRACTF32X8", "VINSERTF128", "VINSERTF32X8", "VCVTPD2PSY", "VCVTPD2PS",
)

// throughMask lists the instructions that go by way of a mask register in AVX-512.
var throughMask = []struct {
	avx2   *regexp.Regexp
	avx512 string
}{
	{regexp.MustCompile(`^(VCMPPS .*)\{r\}`), "${1}K1; VPMOVM2D K1, {r}"},
	{regexp.MustCompile(`^(VCMPPD .*)\{r\}`), "${1}K1; VPMOVM2Q K1, {r}"},
	{regexp.MustCompile(`^(VPCMP..([BWDQ]) .*)\{r\}`), "${1}K1; VPMOVM2${2} K1, {r}"},
	{regexp.MustCompile(`^VTESTPS \{0\}, \{0\}`), "VPMOVD2M {0}, K1; KORTESTW K1, K1"},
	{regexp.MustCompile(`^VTESTPD \{0\}, \{0\}`), "VPMOVQ2M {0}, K1; KORTESTB K1, K1"},
	{regexp.MustCompile(`^VPMOVMSKB \{0\}, AX`), "VPTESTMD {0}, {0}, K1; KMOVW K1, AX"},
}

// spell returns the set's form of an instruction. The result takes the register of the argument at the place
// overwritten, or a free one if that is -1.
func (s instructionSet) spell(text string, overwritten int) string {
	if suffix, isFused := strings.CutPrefix(text, fused); isFused {
		return strings.ReplaceAll([...]string{
			"VMOVAPS {2}, {r}; VFMADD231%s {1}, {0}, {r}",
			"VFMADD213%s {2}, {1}, {r}", "VFMADD213%s {2}, {0}, {r}", "VFMADD231%s {1}, {0}, {r}",
		}[overwritten+1], "%s", suffix)
	}
	if s == avx2 {
		return text
	}
	if strings.HasPrefix(text, "VBLENDVPS") || strings.HasPrefix(text, "VPBLENDVB") {
		// Each number is the truth table of "{1} if {0}, else {2}", for its order of the operands.
		return [...]string{
			"VMOVAPS {0}, {r}; VPTERNLOGD $0xac, {1}, {2}, {r}",
			"VPTERNLOGD $0xac, {1}, {2}, {r}", "VPTERNLOGD $0xe4, {0}, {2}, {r}", "VPTERNLOGD $0xd8, {0}, {1}, {r}",
		}[overwritten+1]
	}
	for _, form := range throughMask {
		text = form.avx2.ReplaceAllString(text, form.avx512)
	}
	return renamed.Replace(text)
}

// joined returns a vector of two halves, each of which an instruction makes from a whole vector.
func (p *program) joined(narrow string, low, high *node) *node {
	return p.node("VINSERTF128 $1, {x1}, {0}, {r}", p.node(narrow, low), p.node(narrow, high))
}

// lowHalves packs two vectors of 32-bit elements, which are below 2^16, into one.
func (p *program) lowHalves(low, high *node) *node {
	if p.set == avx512 {
		return p.joined("VPMOVDW {0}, {xr}", low, high)
	}
	return p.node("VPERMQ $0xd8, {0}, {r}", p.node("VPACKUSDW {1}, {0}, {r}", low, high))
}
