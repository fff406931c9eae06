"""Whether what readers see was computed under the defaults of a release before this one."""

from waybill.warehouse.writer import Writer

CHECK = "upgrade"
"""The name under which it holds publication."""


def is_due(writer: Writer) -> bool:
    """From a home's migration until its history has been restated, or found to stay as it is."""
    has_the_setting = "select coalesce(json_exists(settings, 'single_events'), false) from published.basis"
    return writer.warehouse.value(has_the_setting) is False
