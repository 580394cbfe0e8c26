"""One fixed color for each label, the same in previews, the review page and label GeoTIFFs."""

# A red and four of Okabe and Ito's colors come first. Each later one is as far as it can be from all before it, by
# CIEDE2000, for normal sight and for the three kinds of color blindness (as Machado et al., 2009, simulate them).
CHOSEN = bytes.fromhex(
    "0072b2 f0e442 ee1133 56b4e9 009e73 772255 ffaabb 1100cc 77ffee 880000 ee8800 9988aa 99cc77 224433 8877ff 557711"
    "885555 cc1188 eeeebb bbccee ff5588 997755 226677 8800ff 662288 ff66cc aa9955 77aa99 667799 99ff88 881133 bbbb99"
    "0055bb 558877 ddbb44 ee11dd 00ddbb ddaacc 884400 bbeecc eecc99 aa4444 ff88ff 007777 334411 336622 aa1199 aa5566"
    "554466 774455 9999cc dd8899 4477dd aaeeff ee6622 8877bb bb5599 aaaa44 888844 4433dd ffccdd 005533 ccdd66 553344"
)
STRIDE = 0x9E377B  # odd, so no later color repeats; and each of its bytes moves a channel far


def class_color(label: int) -> bytes:
    """Return a label's red, green and blue. Label 0, which means no data, is black."""
    if 0 < label <= len(CHOSEN) // 3:
        return CHOSEN[3 * label - 3 : 3 * label]
    return (label * STRIDE % (1 << 24)).to_bytes(3)


def class_palette(highest: int) -> bytes:
    """Return the colors of the labels from 0 to `highest`, one after another."""
    return b"".join(map(class_color, range(highest + 1)))
