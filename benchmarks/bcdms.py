"""The decoder, the GP and the network ensemble on the real BCDMS data, against NNPDF4.0.

It reads dis/bcdms_T3 under BAYES_PDF_TEST_DATA, and redraws docs/figures/bcdms.png.
"""

import runpy

from cases import EXAMPLES, data_folder

if __name__ == "__main__":
    runpy.run_path(str(EXAMPLES / "linear_data.py"))["compare"](
        data_folder() / "dis" / "bcdms_T3",
        ["decoder", "gp", "network-ensemble"],
        EXAMPLES.parent / "docs" / "figures" / "bcdms.png",
    )
