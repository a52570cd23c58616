"""``python -m bayes_pdf``"""

from bayes_pdf.cli import main

main()
