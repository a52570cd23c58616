from .campaign import calibrate as calibrate
from .statistics import calibration_scores as calibration_scores
from .storage import read_calibration as read_calibration
from .verdict import calibration_verdict as calibration_verdict
